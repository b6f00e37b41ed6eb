"""Reading a policy: what people really type works, and anything ambiguous is refused with its line."""

import json

import pytest

from holdhub.db.policy import document
from holdhub.db.policy.findings import RoleNames

CLEAN = """\
rules:
  - name: small
    tool: refund
    when: args.cents < 5000
    then: allow
    limit: { per: 1h30m, calls: 2000 }
  - name: rest
    then: ask
    roles: [finance]
"""


def read(source):
    return document.read(source, RoleNames({"1": "Finance"}, {}))


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        f"# yaml-language-server: $schema=policy.schema.json\n---\n{CLEAN}...\n\n",
        CLEAN.replace("then: a", "Then:   A").replace("[finance]", '" FINANCE "').rstrip(),
        CLEAN.replace("1h30m", "90 minutes").replace("2000", "2_000"),
        CLEAN.replace("when: ", "when: >\n      ").replace("\n", "  \n"),
    ],
)
def test_what_editors_save_and_people_type_reads_like_the_clean_document(typed):
    assert read(typed) == read(CLEAN)
    assert json.loads(read(typed).rules)[0]["limit"] == {"per": 5400, "calls": 2000, "by": "workspace"}


@pytest.mark.parametrize("word", ["no", "on", "1:30", "007", "2026-12-24", "1e3"])
def test_yaml_guesses_at_no_value(word):
    [rule] = json.loads(read(f"rules: [{{ name: '{word}', tool: {word}, then: deny }}]").rules)

    assert rule["tool"] == [word]


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("when:", "wehn:", 4, "Did you mean when?"),
        ("args.cents", "arg.cents", 4, "The variables are args"),
        ("args.cents", "title", 4, "undeclared reference to 'title'"),
        ("args.cents < 5000", "", 4, "when has no value"),
        ("args.cents < 5000", "1 + 1", 4, "must give true or false"),
        ("args.cents < 5000", "! has(args.force)", 4, "as a tag"),
        ("args.cents < 5000", "args.q.matches('(')", 4, "regular expression"),
        ("tool: refund", "tool: *", 3, "quotes"),
        ("tool: refund", "tool: &a refund", 3, "anchors"),
        ("tool: refund", "tool: []", 3, "empty list"),
        ("tool: refund", "tool: refund, charge", 3, "write a list"),
        ("tool: refund", "tool: \u201crefund\u201d", 3, "curly quotes"),
        ("tool: refund", "tool: refund\u202e", 3, "U+202E"),
        ("tool: refund", "tool:\xa0refund", 3, "U+00A0"),
        ("    tool", "  \u3000tool", 3, "U+3000"),
        ("    tool", "\ttool", 3, "no tab"),
        ("  - name: rest", "    name: rest", 7, "already on line 2"),
        ("name: rest", "name: SMALL", 7, "also called"),
        ("then: allow", "then: permit", 5, "allow, ask, deny"),
        ("then: allow", "then: deny", 6, "limit is for allow"),
        ("1h30m", "90", 6, "a unit"),
        ("1h30m", "1M", 6, "minutes or months"),
        ("2000", "010", 6, "plain digits"),
        ("calls: 2000", "sum: args.cents", 6, "go together"),
        ("calls: 2000", "sum: args.cents, total: 1.000", 6, "two ways"),
        (", calls: 2000", "", 6, "bounds nothing"),
        ("[finance]", "[finanse]", 9, "Its roles are: Finance"),
        ("[finance]", "[finance]\n    standing: true", 10, "must be false, or a list"),
        ("[finance]", "[finance]\n---\nrules: []", 10, "second document"),
        (CLEAN, "# Nothing yet\n", 1, "rules: []"),
    ],
)
def test_anything_ambiguous_is_refused_with_its_line(old, new, line, said):
    [error] = read(CLEAN.replace(old, new)).errors

    assert said in error.message
    assert error.line == line


def test_a_policy_has_at_most_1000_rules():
    many = ["rules:", *(f"- {{ name: r{n}, tool: t{n}, then: deny }}" for n in range(1001))]

    assert read("\n".join(many[:-1])).errors == []
    assert "at most 1,000" in read("\n".join(many)).errors[0].message


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("name: rest", "name: rest\n    tool: other", "no rule for everything else"),
        ("    roles: [finance]\n", "", "names no roles"),
        ("[finance]", "[finance]\n  - { name: late, then: deny }", "No call gets this far"),
        ("    tool: refund\n    when: args.cents < 5000\n", "", "allows every call"),
    ],
)
def test_what_is_probably_not_meant_is_a_warning(old, new, said):
    [warning] = read(CLEAN.replace(old, new)).warnings

    assert said in warning.message
    assert read(CLEAN).warnings == []

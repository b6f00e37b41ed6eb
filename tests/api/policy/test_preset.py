"""The starting policy for Claude Code, with calls as its hook sends them."""

from uuid import uuid4

import pytest

from tests.harness.api import ROOT, refused

PRESET = (ROOT / "client/holdhub_client/presets/coding-agent.yaml").read_text()
FOLDER = "/home/ann/shop"
NEW_HOOK, RELEASED_HOOK = {"cwd": f"{FOLDER}/src", "project": FOLDER}, {"cwd": FOLDER}
FOR_THE_SESSION = {"seconds": 3600, "uses": 100, "thisSessionOnly": True}
LOOKS = ["ls", "ls src", "git status", "git diff", "git log --oneline -5", "cat pyproject.toml"]


@pytest.fixture(autouse=True)
async def preset(team):
    await team.policy(PRESET)


async def call(agent, tool, metadata=NEW_HOOK, session="one", **arguments):
    """The item, which has `redeemedAt` if the call may run at once."""
    given = {"title": tool, "tool": tool, "arguments": arguments, "metadata": metadata, "session": session}
    given["idempotencyKey"] = str(uuid4())
    select = "id priority redeemedAt answer { outcome } rule { name }"
    return await agent.call("raiseAndRedeem", select, input=given, attempt="first")


async def asks(agent, tool, **fields):
    return (await call(agent, tool, **fields))["answer"] is None


async def rules_for(team, commands):
    """The name of the rule that decides each command. It raises nothing, so no cap is reached."""
    document = """query($slug: String!, $arguments: JSON) {
        workspace(slug: $slug) { explainCall(tool: "Bash", arguments: $arguments) { name } }
    }"""
    manager, names = await team.person("admin"), {}
    for command in commands:
        found = await manager.graphql(document, slug=team.slug, arguments={"command": command})
        names[command] = found["workspace"]["explainCall"]["name"]
    return names


async def test_it_has_no_errors_or_warnings_in_a_new_workspace(hub):
    team = await hub.team()
    document = """query($slug: String!, $source: String!) {
        workspace(slug: $slug) { checkPolicy(source: $source) { errors { message } warnings { message } } }
    }"""
    found = await (await team.person("admin")).graphql(document, slug=team.slug, source=PRESET)
    assert found["workspace"]["checkPolicy"] == {"errors": [], "warnings": []}


@pytest.mark.parametrize("metadata", [NEW_HOOK, RELEASED_HOOK])
async def test_a_coding_session_asks_seven_times_and_always_about_removing(agent, approver, metadata):
    def run(*commands):
        return [("Bash", {"command": each, "description": "As the model words it"}) for each in commands]

    def edit(*numbers):
        return [("Edit", {"file_path": f"{FOLDER}/src/m{n}.py", "new_string": f"x = {n}"}) for n in numbers]

    write = ("Write", {"file_path": f"{FOLDER}/tests/test_new.py", "content": "x = 0"})
    session = [
        *run(*LOOKS, "pytest -q"),
        *[*edit(1, 2), *run("pytest -q"), *edit(3, 4), write, *run("pytest -q"), *edit(5, 6)],
        *[*run("ruff check .", "pytest -q"), *edit(7), *run("rm -rf build", "pytest -q")],
        *run(*LOOKS, "git add -A", "git commit -m 'Fix the total'"),
    ]
    asked = []
    for tool, arguments in [*session, *run("rm -rf build")]:
        item = await call(agent, tool, metadata, **arguments)
        if not item["redeemedAt"]:
            asked.append(arguments.get("command", tool))
            offer = (await approver.item(item["id"], "standingOffer { sameArguments }"))["standingOffer"]
            await approver.answer(item["id"], standing=offer and FOR_THE_SESSION)
            await agent.redeem(item["id"], tool=tool, arguments=arguments)

    assert len(session) == 29
    assert asked[:-1] == [
        *["pytest -q", "Edit", "Write", "ruff check .", "rm -rf build"],
        *["git add -A", "git commit -m 'Fix the total'"],
    ]
    assert asked[-1] == "rm -rf build"


async def test_it_allows_looking_around(team, agent):
    commands = [
        *LOOKS,
        *[
            "pwd && ls -la",
            "find . -name '*.py' -executable 2>/dev/null | head -20",
            "wc -l a.py; tail -n 5 log",
        ],
        *[
            "grep -rn --include='*.py' 'rm -rf' . | cut -d: -f1 | sort | uniq -c | sort -rn",
            "rg -n --pretty size",
        ],
        *["git diff --stat HEAD~1 -- src", "git show HEAD:a.py", "git log --format='%h %s' --grep clean"],
        *["git branch -a", "git blame -L 1,5 a.py", "git ls-files -o", "git rev-parse --show-toplevel"],
    ]
    assert await rules_for(team, commands) == dict.fromkeys(commands, "looking around")
    for tool in ("Read", "Glob", "Grep"):
        assert (await call(agent, tool, path="/etc"))["redeemedAt"]


WRITING_OR_RUNNING = {
    "find .": [
        *[
            "-exec touch a ';'",
            "-execdir touch '{}' +",
            "-ok touch a ';'",
            "-okdir touch a ';'",
            "-delete",
            "-rm",
        ],
        *["-fprint a", "-fprint0 a", "-fprintf a b", "-fls a", "-name a -o '-ex'\"ec\" touch a ';'"],
    ],
    **dict.fromkeys(
        ["git diff", "git log -p", "git show", "git blame a.py", "git stash list"],
        (
            *["--output=a", "--output a", "--outp=a", "'--output'=a", "--out''put=a", "--ext-diff", "--ext"],
            *["--textconv", "--show-signature", "'--format=%G?'", "--remerge-diff", "--diff-merges=r"],
            *["--alternate-refs", "--help"],
        ),
    ),
    "git": [
        *["-c core.pager=a log", "-c core.fsmonitor=a status", "--config-env=core.pager=A log", "-p log"],
        *["--exec-path=a status", "-C a status", "--git-dir=a status", "grep -Oa b", "difftool", "diff-tool"],
        *["branch a", "branch -d a", "branch -v a", "branch -m a", "remote -v add a b", "remote -v update"],
    ],
    "rg a": ["--pre b", "--pre=b", "--hostname-bin=b", "--hostname-bin b", "-z", "-nzi", "--search-zip"],
    "grep a": ["--filter=b:c", "--save-config", "--pager=b", "--view=b", "--config=b", "---b", "-nQ"],
    "sort": ["-o a", "-oa", "-uo a", "-ro", "--output=a", "--o=a", "--compress-program=a", "-T a"],
    "uniq": ["a b", "-c a b"],
    "ls": [">a", "2>>a", "| tee a", "| xargs touch", "$(touch a)", "`touch a`", "; touch a", "& touch a"],
    "": ["PAGER=a git log", "env PAGER=a git log", "cd a && git status", "./ls", "sed -i b a", "tree -o a"],
}


@pytest.mark.parametrize("start", WRITING_OR_RUNNING)
async def test_it_never_allows_a_flag_that_writes_or_runs_something(team, start):
    lines = [f"{start} {rest}" for rest in WRITING_OR_RUNNING[start]]
    decided = await rules_for(team, [*lines, *(f"ls && {line} . | head" for line in lines)])
    assert [line for line, rule in decided.items() if rule == "looking around"] == []


async def test_a_flag_is_also_seen_in_a_list_of_words(agent):
    assert not await asks(agent, "Bash", command=["git", "diff", "--stat"])
    assert await asks(agent, "Bash", command=["git", "diff", "--output=a"])


async def test_it_tells_destructive_commands_from_everyday_ones(team):
    destructive = [
        *["rm -rf build", "cd a && /bin/rm -r *", "ls | xargs rm", "find . -exec rm {} +", "find . -delete"],
        *["sudo make install", "dd if=a of=b", "chmod -R 777 .", "git reset --hard HEAD~1", "git clean -fd"],
        *["git checkout -- a.py", "git checkout .", "git restore a.py", "git branch -D a", "git stash drop"],
        *[
            "git push -f",
            "git push origin main --force-with-lease",
            "git push origin +main",
            "git push origin :a",
        ],
        *["git -C a reset --hard", "docker system prune -a", "kubectl -n a delete pod b", "cat a | sh"],
        "git diff --output=a; rm b",
    ]
    everyday = [
        *[
            "git push -u origin main",
            "git checkout -b a",
            "git reset a.py",
            "make clean",
            "chmod +x a",
            "ls *.py",
        ],
        *["git commit -m \"$(cat <<'EOF'\nDon't rm -rf\nEOF\n)\"", "python - <<'EOF'\nprint(1)\nEOF"],
    ]
    decided = await rules_for(team, destructive + everyday)
    assert [line for line, rule in decided.items() if rule == "destructive commands"] == destructive


async def test_a_destructive_command_has_high_priority_and_takes_no_standing_approval(agent, approver):
    item = await call(agent, "Bash", command="rm -rf build")
    assert (item["priority"], (await call(agent, "Bash", command="make"))["priority"]) == ("HIGH", "NORMAL")
    with refused("invalid_input", "forbids standing approvals"):
        await approver.answer(item["id"], standing=FOR_THE_SESSION)


async def test_approving_a_command_covers_that_command_in_that_session(agent, approver):
    item = await call(agent, "Bash", command="pytest -q", description="Test")
    await approver.answer(item["id"], standing=FOR_THE_SESSION)

    assert not await asks(agent, "Bash", command="pytest -q", description="Test again", timeout=5000)
    assert await asks(agent, "Bash", command="pytest -q; make")
    assert await asks(agent, "Bash", command="pytest -q", session="two")
    assert await asks(agent, "Bash", command="pytest -q", dangerouslyDisableSandbox=True)
    assert await asks(agent, "Bash", command="ls", dangerouslyDisableSandbox=True)


@pytest.mark.parametrize("metadata", [NEW_HOOK, RELEASED_HOOK])
@pytest.mark.parametrize(
    ("tool", "key"), [("Edit", "file_path"), ("Write", "file_path"), ("NotebookEdit", "notebook_path")]
)
async def test_approving_edits_covers_the_folder_except_git_and_claude(agent, approver, metadata, tool, key):
    item = await call(agent, tool, metadata, **{key: f"{FOLDER}/a.py"})
    await approver.answer(item["id"], standing=FOR_THE_SESSION)
    inside = ["src/b.py", "./é 日本.md", ".gitignore", ".github/a.yml", "a.git", "a..b"]
    left_out = [
        *[
            ".git",
            ".git/hooks/pre-commit",
            ".GIT/config",
            "vendor/a/.git/config",
            "/.git//config",
            ".g\u200cit/a",
        ],
        *[
            ".claude/settings.json",
            ".Claude/a",
            ".mcp.json",
            "src/../.git/config",
            "../other/a.py",
            "link/../a.py",
        ],
    ]
    outside = ["/etc/hosts", f"{FOLDER}-two/a.py", f"{FOLDER.upper()}/a.py", "a.py", "~/.bashrc"]

    covered = []
    for path in [*(f"{FOLDER}/{each}" for each in inside + left_out), *outside]:
        item = await call(agent, tool, metadata, **{key: path})
        if item["redeemedAt"]:
            covered.append(path.removeprefix(f"{FOLDER}/"))
        else:
            assert await approver.dismiss(item["id"]) == 1
    assert covered == inside


async def test_the_folder_is_the_project_wherever_the_agent_has_moved(agent, approver):
    item = await call(agent, "Edit", file_path=f"{FOLDER}/a.py")
    await approver.answer(item["id"], standing=FOR_THE_SESSION)

    assert await asks(agent, "Edit", metadata={"cwd": "/etc", "project": FOLDER}, file_path="/etc/hosts")
    assert await asks(agent, "Edit", metadata={"cwd": f"{FOLDER}/.git"}, file_path=f"{FOLDER}/.git/config")
    assert await asks(agent, "Edit", file_path="/etc/hosts", notebook_path=f"{FOLDER}/a.ipynb")
    for metadata in (None, {"cwd": None}):
        assert await asks(agent, "Edit", metadata=metadata, file_path=f"{FOLDER}/a.py")


async def test_approving_an_edit_outside_the_folder_covers_no_other(agent, approver):
    item = await call(agent, "Write", file_path="/etc/hosts", content="a")
    await approver.answer(item["id"], standing=FOR_THE_SESSION)

    assert await asks(agent, "Write", file_path="/etc/hosts", content="b")
    assert await asks(agent, "Write", file_path=f"{FOLDER}/a.py", content="a")


async def test_any_other_tool_is_asked_about(agent):
    item = await call(agent, "mcp__shop__refund", cents=5)
    assert (item["rule"], item["answer"]) == ({"name": "everything else"}, None)


@pytest.mark.parametrize(
    "line",
    [
        'ls "$(' * 25_000 + "rm a" + ')"' * 25_000,
        "ls|" * 80_000 + "rm a",
        "ls " + "<<E " * 60_000,
        "eval " * 50_000 + "rm a",
    ],
    ids=["nested", "many commands", "here-documents", "wrappers"],
)
async def test_a_huge_line_is_not_allowed_and_the_next_call_is_decided(agent, line):
    item = await call(agent, "Bash", command=line)
    assert (item["rule"], item["redeemedAt"]) == ({"name": "destructive commands"}, None)
    assert (await call(agent, "Bash", command="ls"))["redeemedAt"]

"""The agents' side of client-js. What it shares with the Python client is in tests/client/both."""

import json

import pytest

from scripts import client_js
from scripts.node import node
from tests.client.faulty_proxy import LOSE, STALL, SWALLOW, refusing, times_raised
from tests.client.policies import ALLOW_ALL, FREEZE
from tests.client.programs import interrupted, result_of
from tests.harness import refused

IMPORTS = """
import { approve, ask, checkpoint, notify, requiresApproval } from "holdhub-client";
import { failed, hub, say, signal } from "./program.mjs";
"""


@pytest.fixture
def run(programs, proxy, agent):
    def run(code):
        command = node("--input-type=module", "--eval", IMPORTS + code)
        return programs.start(command, proxy.url, agent.token, cwd=client_js.FOLDER / "tests")

    return run


async def errors_of(program):
    return [printed["error"][0] for printed in await program.rest()]


async def test_the_terms_reach_the_item_and_the_grant_reports(run, proxy, team, agent):
    first, second, requester = await team.people(3)
    program = await run(f"""
        const grant = await approve("Deploy?", {{
          hub, tool: "deploy", arguments: {{ commit: "4f2a" }}, body: "Why", roles: ["approver"],
          priority: "HIGH", metadata: {{ run: 7 }}, session: "s", approvalsRequired: 2,
          expiresInMs: 3_600_000,
          requestedBy: "{requester.id}", escalation: [{{ afterMs: 600_001, roles: ["admin"] }}],
        }});
        await grant.report(false, "\\0" + "😀".repeat(3000));
        say({{ granted: [grant.item.id, grant.by, grant.text, grant.arguments, grant.edited] }});
    """)
    item = await program.next("waiting")
    sent = json.loads(proxy.requests[0].partition("\r\n\r\n")[2])["variables"]["input"]
    assert (sent["expiresInSeconds"], sent["roles"]) == (3600, ["approver"])
    assert sent["escalation"] == [{"afterSeconds": 601, "roles": ["admin"]}]
    found = await first.item(item, "body priority metadata session requestedBy { id }")
    assert found == {
        "body": "Why",
        "priority": "HIGH",
        "metadata": {"run": 7},
        "session": "s",
        "requestedBy": {"id": requester.id},
    }
    await first.answer(item)
    await second.answer(item, text="Fine")
    assert await program.rest() == [{"granted": [item, second.name, "Fine", {"commit": "4f2a"}, False]}]
    assert await result_of(agent, item) == {"succeeded": False, "text": " " + "😀" * 1998 + "…"}


async def test_questions_give_their_replies_or_throw(run, approver):
    program = await run("""
        say({ option: (await ask("Which?", { hub, choices: ["eu", "us"] })).option });
        const { data, dataText } = await ask("How many?", { hub, schema: { type: "object" } });
        say({ form: [typeof data.id, data.id, dataText] });
        await ask("Why?", { hub }).catch(failed);
        await approve("Now?", { expiresInMs: 1 }).catch(failed);
    """)
    await approver.answer(await program.next("waiting"), "REPLY", option="us")
    assert await program.next("option") == "us"
    filled = '{"id":9007199254740993,"rate":0.10000000000000000001}'
    await approver.answer(await program.next("waiting"), "REPLY", dataText=filled)
    assert await program.next("form") == ["bigint", 9007199254740993, filled]
    await approver.dismiss(await program.next("waiting"))
    assert await errors_of(program) == ["Dismissed", "Expired"]


async def test_a_notice_is_posted_once_through_any_fault(run, proxy, approver):
    proxy.faults["postNotice"] = [LOSE, refusing(503, "unavailable"), (502, b"<h1>Bad gateway</h1>")]
    assert await (await run('await notify("Imported"); await notify("Imported");')).rest() == []
    events = (await approver.call("events", "nodes { summary }"))["nodes"]
    assert (proxy.count("postNotice"), events.count({"summary": "Imported"})) == (5, 2)


async def test_a_checkpoint_waits_out_a_pause_and_a_busy_hub_and_throws_at_a_stop(run, proxy, agent, manager):
    pause = await manager.hold("SESSION", agentId=agent.id, session="s", reason="Audit")
    proxy.faults["verdict"] = [refusing(429, "too_many_requests", retryAfter=0.01)]
    program = await run("""
        await checkpoint();
        await checkpoint({ session: "s", timeoutMs: 0 }).catch(failed);
        await checkpoint({ session: "s" });
        say({ released: true });
        await checkpoint({ session: "t" }).catch(failed);
    """)
    assert await program.next("error") == ["TimedOut", "The work is still held: Audit"]
    await proxy.sent("verdict", 5)
    await manager.hold("SESSION", "STOPPED", agentId=agent.id, session="t")
    await manager.release(pause)
    await program.next("released")
    assert await errors_of(program) == ["Stopped"]


async def test_a_hub_that_never_answers_does_not_hang_the_caller(run, proxy):
    proxy.faults = {field: [(502, b"")] * 1000 for field in ("verdict", "raiseAndRedeem", "raiseActionItem")}
    program = await run("""
        await checkpoint({ hub: { patienceMs: 100 } }).catch(failed);
        for (const call of [approve, ask])
          await call("Now?", { hub: { patienceMs: Infinity }, timeoutMs: 100 }).catch(failed);
    """)
    assert await errors_of(program) == ["Unreachable"] * 3


async def test_a_timeout_leaves_the_item_for_its_key_which_fits_no_other_call(run, team, agent, approver):
    program = await run("""
        const options = { key: "k", tool: "refund", arguments: { cents: 1 } };
        await approve("Refund?", { ...options, timeoutMs: 0 })
          .catch((error) => say({ [error.name]: error.item.id }));
        await approve("Refund?", { ...options, arguments: { cents: 2 } }).catch(failed);
        await approve("Refund?", { ...options, hub }).catch(failed);
    """)
    item = await program.next("TimedOut")
    assert (await program.next("error"))[0] == "Conflict"
    assert await program.next("waiting") == item
    await agent.abandon(item)
    assert await errors_of(program) == ["Abandoned"]


async def test_mistakes_in_settings_and_options_send_nothing(run, proxy):
    program = await run("""
        const gated = (options) => requiresApproval(() => say({ ran: true }), options);
        for (const mistake of [
          () => approve("Now?", { hub: { token: "" } }),
          () => approve("Now?", { hub: { url: "127.0.0.1" } }),
          () => approve("Now?", { hub: { tokn: "other" } }),
          () => approve("Now?", { approvals_required: 2 }),
          () => approve("Now?", { expiresInMs: NaN }),
          () => approve("Now?", { timeoutMs: -1 }),
          () => approve("Now?", { escalation: [{ afterMs: 1000, role: "leads" }] }),
          () => approve("Now?", { arguments: { card: 1 }, hide: "card" }),
          () => gated({})(),
          () => gated({ tool: "t", hidden: ["card"] })(),
          () => gated({ tool: "t", requestedBy: ({ user }) => user })(),
          () => gated({ tool: "t" })({}, { cents: 1 }),
          () => requiresApproval(async function* () {}, { tool: "t" }),
          () => approve("Now?", { signal: AbortSignal.abort() }),
        ]) await Promise.resolve().then(mistake).catch(failed);
    """)
    assert await errors_of(program) == ["NotConfigured"] * 2 + ["TypeError"] * 11 + ["AbortError"]
    assert proxy.requests == []


async def test_no_key_session_or_requester_is_made_of_a_hidden_value(run, proxy):
    program = await run("""
        for (const option of ["key", "session", "requestedBy"]) {
          const options = { tool: "t", hide: ["chat"], [option]: ({ chat }) => chat };
          await requiresApproval(() => say({ ran: true }), options)({ chat: "Ann's" }).catch(failed);
        }
    """)
    assert await program.rest() == [
        {"error": ["NotConfigured", f"The function for {option} reads chat, which is hidden."]}
        for option in ("key", "session", "requestedBy")
    ]
    assert proxy.requests == []


async def test_a_gated_method_keeps_its_object_and_any_argument_may_go_into_its_body(run, team, agent):
    await team.policy(ALLOW_ALL)
    program = await run("""
        const options = { tool: "t", hide: ["card"], body: ({ note }) => note, key: JSON.stringify };
        const till = { name: "Till", pay: requiresApproval(function () { return this.name; }, options) };
        say({ paid: await till.pay({ note: "a\\0b", card: "4242" }) });
    """)
    assert await program.next("paid") == "Till"
    assert await agent.item(*await agent.raised(open=False), "body") == {"body": "a b"}


async def test_an_argument_with_no_exact_form_sends_nothing(run, proxy):
    values = """NaN, -Infinity, [undefined], new Array(1), new Map([[1, 2]]), new Set([1]), new Date(NaN),
        new (class Money { cents = 1 })(), { toJSON: () => 1 }, () => 1, Symbol(), /a/, new Uint8Array(1),
        new String("a"), "\\ud800", { "\\ud800": 1 }, circle"""
    program = await run(f"""
        const circle = {{}};
        circle.next = circle;
        const gated = requiresApproval(() => say({{ ran: true }}), {{ tool: "t" }});
        for (const value of [{values}]) await gated({{ deep: [{{ value }}] }}).catch(failed);
        for (const unnamed of [1, null, [1], new Map()]) await gated(unnamed).catch(failed);
    """)
    assert await errors_of(program) == ["BadArguments"] * 21
    assert proxy.requests == []


async def test_what_runs_is_what_was_shown_whatever_happens_to_the_callers_object(run, approver):
    program = await run("""
        BigInt.prototype.toJSON = function () { return String(this); };
        let reads = 0;
        const database = new Map();
        const args = {
          to: [{ name: "Ann" }], due: new Date(0), id: 5n, zero: -0, absent: undefined, DATA_BASE: database,
          get count() { return ++reads; }, ...JSON.parse('{"__proto__": {"admin": true}}'),
        };
        Object.defineProperty(args, "unlisted", { value: 1 });
        function pay({ DATA_BASE, ...ran }) {
          const kept = [DATA_BASE === database, ran.due instanceof Date, ran.id === 5n, 1 / ran.zero > 0];
          say({ ran: [ran, kept, ["absent", "unlisted", "admin"].filter((name) => name in arguments[0])] });
        }
        const title = (shown) => `Pay\\n${shown.to.pop().name} with ${shown.DATA_BASE}? ${"😀".repeat(600)}`;
        const call = requiresApproval(pay, { tool: "pay", title, hide: ["database"], hub })(args);
        args.to[0].name = "Eve";
        args.due.setFullYear(2040);
        await call;
    """)
    item = await program.next("waiting")
    shown = {"to": [{"name": "Ann"}], "due": "1970-01-01T00:00:00.000Z", "id": 5, "zero": 0, "count": 1}
    shown["__proto__"] = {"admin": True}
    assert await approver.item(item, "title arguments") == {
        "title": ("Pay Ann with (hidden)? " + "😀" * 600)[:499] + "…",
        "arguments": shown | {"DATA_BASE": "(hidden)"},
    }
    await approver.answer(item)
    assert await program.rest() == [{"ran": [shown, [True] * 4, []]}]


EDITABLE = """
    const args = { id: 5n, rate: 0.5, due: new Date(0), lines: [{ cents: 1n }], card: "4242" };
    const typed = (_, value) => (typeof value === "bigint" ? `${value}n` : value);
    const pay = (ran) => say({ ran: JSON.parse(JSON.stringify({ ...ran, due: ran.due.getTime() }, typed)) });
    const gated = (options) =>
      requiresApproval(pay, { tool: "pay", hide: ["card"], editable: true, hub, ...options });
"""


def edit(**written):
    """The JSON text of EDITABLE's arguments, with these members' texts in place of their own."""
    members = {"id": "5", "rate": "0.5", "due": '"1970-01-01T00:00:00.000Z"', "lines": '[{"cents": 1}]'}
    members |= {"card": '"(hidden)"'} | written
    return "{" + ", ".join(f'"{name}": {text}' for name, text in members.items() if text) + "}"


async def test_an_edited_value_keeps_its_type(run, approver):
    program = await run(EDITABLE + "await gated()(args);")
    item = await program.next("waiting")
    for mistake in ({"id": "1.5"}, {"due": '"soon"'}, {"lines": "[{}]"}, {"rate": None}):
        with refused("invalid_input"):
            await approver.answer(item, argumentsText=edit(**mistake))
    lines = '[{"cents": 2}, {"cents": 3.0}]'
    text = edit(id="6", rate="10000000000000000", due='"1970-01-01T01:00:01+01:00"', lines=lines)
    await approver.answer(item, argumentsText=text)
    ran = {"id": "6n", "rate": 10**16, "due": 1000, "lines": [{"cents": "2n"}, {"cents": "3n"}]}
    assert await program.rest() == [{"ran": ran | {"card": "4242"}}]


async def test_elements_that_move_in_an_edit_keep_their_types(run, approver):
    program = await run("""
        const rows = [{ cents: null, due: null }, { cents: 5n, due: new Date(0) }];
        const { arguments: ran } = await approve("Go?", {
          hub, editable: true, arguments: { kept: rows, changed: rows, mixed: [new Date(0), "soon"] },
        });
        const type = (value) => value.constructor.name;
        say({ types: [...[...ran.kept, ...ran.changed].flatMap(Object.values), ...ran.mixed].map(type) });
    """)
    row = {"cents": 5, "due": "1970-01-01T00:00:00.000Z"}
    changed = {"cents": 6, "due": "2030-01-01T00:00:00Z"}
    text = json.dumps({"kept": [row], "changed": [changed], "mixed": ["soon"]})
    await approver.answer(await program.next("waiting"), argumentsText=text)
    assert await program.next("types") == ["BigInt", "Date", "BigInt", "Date", "String"]


async def test_an_edit_that_cannot_run_exactly_is_spent_and_reported_as_failed(run, approver):
    edits = [
        edit(rate="0.10000000000000000001"),
        edit(rate="9007199254740993"),
        edit(rate="1234567890123456800"),
        edit(id="1.5"),
        edit(due='"2030-02-30T00:00:00Z"'),
        edit(due='"2030-02-01T00:00:00.0001Z"'),
        edit(card='"1111"'),
        edit(card=None),
        edit(CARD='"(hidden)"'),
    ]
    program = await run(EDITABLE + "await gated({ schema: {} })(args).catch(failed);" * len(edits))
    for text in edits:
        item = await program.next("waiting")
        await approver.answer(item, argumentsText=text)
        assert (await program.next("error"))[0] == "BadArguments", text
        assert (await result_of(approver, item))["text"].startswith("It did not run")


async def test_arguments_too_large_or_deep_for_a_whole_schema_can_still_be_edited(run, approver):
    program = await run("""
        let deep = 1;
        for (let level = 0; level < 31; level++) deep = [{ deep }, 1];
        const wide = Object.fromEntries(Array.from({ length: 9000 }, (_, n) => [`name${n}`, n]));
        const text = '"1234567890123456'.repeat(90_000);
        for (const value of [deep, wide, text]) {
          const grant = await approve("Go?", { hub, editable: true, arguments: { value, n: 1 } });
          say({ n: grant.arguments.n });
        }
    """)
    for _ in range(3):
        item = await program.next("waiting")
        asked = json.loads((await approver.item(item, "argumentsText"))["argumentsText"])
        await approver.answer(item, argumentsText=json.dumps(asked | {"n": 2}))
        assert await program.next("n") == 2


async def test_a_failure_is_reported_by_name_and_a_lost_report_hides_nothing(run, proxy, team, agent):
    await team.policy(ALLOW_ALL)
    proxy.faults["reportResult"] = [refusing(500, "internal")]
    program = await run("""
        say({ result: await requiresApproval(async () => 7, { tool: "t", hub })() });
        await requiresApproval(() => { throw new RangeError("secret"); }, { tool: "t", hub })().catch(failed);
    """)
    assert await program.rest() == [{"result": 7}, {"error": ["RangeError", "secret"]}]
    results = [await result_of(agent, item) for item in await agent.raised(open=False)]
    assert results == [{"succeeded": False, "text": "It threw RangeError."}, None]
    assert len(proxy.requests) == 4  # An allowed call is raised and redeemed in one.


async def test_a_policy_saved_during_a_pause_revokes_an_allowed_call(run, team, agent, manager):
    await team.policy(ALLOW_ALL)
    pause = await manager.pause(agent)
    program = await run("""
        await approve("Go?", { timeoutMs: 0 }).catch(failed);
        await approve("Go?", { hub })
          .catch(({ name, item }) => say({ [name]: [item.revokedByPolicy, item.rule] }));
    """)
    assert (await program.next("error"))[0] == "TimedOut"
    await program.next("paused")
    await team.policy(FREEZE)
    await manager.release(pause)
    assert await program.next("Revoked") == [True, {"name": "all", "effect": "ALLOW", "policyVersion": 1}]


@pytest.mark.parametrize(
    ("call", "field", "fault"), [("approve", "raiseAndRedeem", STALL), ("ask", "raiseActionItem", SWALLOW)]
)
async def test_a_raise_in_flight_is_abandoned(run, proxy, agent, call, field, fault):
    proxy.faults[field] = [fault]
    program = await run(f'await {call}("Now?", {{ signal }}).catch(failed);')
    assert await interrupted(program, proxy) == [{"interrupted": True}]
    assert (await agent.item(*await agent.raised(), "abandonedAt"))["abandonedAt"]
    assert await times_raised(agent) == 1


@pytest.mark.parametrize(
    ("field", "fault", "ending", "result"),
    [
        ("raiseAndRedeem", SWALLOW, {"interrupted": True}, "It was cancelled before it started."),
        ("reportResult", STALL, {"result": 7}, None),
    ],
)
async def test_an_abort_around_the_run_leaves_a_true_result(
    run, proxy, team, agent, field, fault, ending, result
):
    await team.policy(ALLOW_ALL)
    proxy.faults[field] = [fault]
    program = await run("""
        const seven = requiresApproval(() => 7, { tool: "t" });
        await seven({}, { signal }).then((result) => say({ result }), failed);
    """)
    assert await interrupted(program, proxy) == [ending]
    [item] = await agent.raised(open=False)
    assert await result_of(agent, item) == {"succeeded": result is None, "text": result}


async def test_an_action_that_is_aborted_reports_a_failure(run, team, agent):
    await team.policy(ALLOW_ALL)
    program = await run("""
        const controller = new AbortController();
        const slow = (_, call) => (controller.abort(), call.signal.throwIfAborted());
        const gated = requiresApproval(slow, { tool: "t", key: "k" });
        await gated({}, { signal: controller.signal }).catch(failed);
    """)
    assert await errors_of(program) == ["AbortError"]
    [item] = await agent.raised(open=False)
    assert (await result_of(agent, item))["text"] == "It was cancelled after it had started."


async def test_a_silent_hub_cannot_hold_up_an_abort(run, proxy):
    proxy.faults = {"actionItem": [STALL], "abandonActionItem": [STALL] * 1000}
    program = await run('await approve("Now?", { signal }).catch(failed);')
    assert await interrupted(program, proxy) == [{"interrupted": True}]
    assert proxy.count("abandonActionItem") == 1


async def test_many_calls_share_one_signal_without_a_warning(run, proxy):
    proxy.faults["verdict"] = [refusing(429, "too_many_requests", retryAfter=600)] * 12
    program = await run("""
        process.on("warning", ({ name }) => say({ warning: name }));
        const start = setTimeout;
        let pauses = 0;
        globalThis.setTimeout = (run, ms, ...more) => {
          if (ms >= 600_000 && ++pauses === 12) setImmediate(() => say({ paused: true }));
          return start(run, ms, ...more);
        };
        const options = { signal, hub: { patienceMs: Infinity } };
        await Promise.all(Array.from({ length: 12 }, () => checkpoint(options).catch(failed)));
    """)
    await program.next("paused")
    program.interrupt()
    assert await program.rest() == [{"interrupted": True}] * 12

"""The clients, the decorator, `hold run` and the hook under a policy."""

import asyncio
import json
import pickle

import pytest

import holdhub_client as client
from holdhub_client import item_writes
from holdhub_client.gates import for_the_model
from tests.client import test_hold, test_hubs
from tests.client.faulty_proxy import LOSE, refusing, times_raised
from tests.client.policies import FREEZE
from tests.client.test_hold import ended, line
from tests.client.test_hook import CALL, decision, denial, hook
from tests.client.test_hubs import asking
from tests.harness import eventually

pytestmark = pytest.mark.usefixtures("environ", "policy")

hold, connect = test_hold.hold, test_hubs.connect


def refund(order=1, cents=100):
    return {"tool": "refund", "arguments": {"order": order, "cents": cents}}


def attempts(proxy):
    sent = (json.loads(request.partition("\r\n\r\n")[2])["variables"] for request in proxy.requests)
    return [variables["attempt"] for variables in sent if "attempt" in variables]


@pytest.fixture
def waits():
    """What the client's `on_wait` and `on_pause` were called with."""
    return []


@pytest.fixture
def bot(connect, proxy, waits):
    return connect(proxy.url, on_wait=waits.append, on_pause=waits.append)


async def paused(waits):
    await eventually(lambda: asyncio.sleep(0, waits))


async def test_an_allowed_call_is_one_request_and_no_wait(bot, proxy, waits, agent):
    grant = await bot.approve("Refund?", **refund())

    assert (len(proxy.requests), waits) == (1, [])
    assert (grant.automatic, grant.rule) == (True, client.Rule("small refunds", "ALLOW", 1))
    assert (grant.arguments, grant.edited) == (refund()["arguments"], False)
    assert grant.item.decided_by == 'the rule "small refunds"'
    assert (await agent.item(grant.item.id, "redeemedAt"))["redeemedAt"]


async def test_a_routed_call_waits_for_the_rules_people(bot, proxy, waits, manager):
    call, item = await asking(bot.approve("Refund?", roles=["approver"], **refund(cents=900_000)), manager)
    await manager.answer(item)
    grant = await call

    assert (grant.automatic, grant.rule.name, grant.item.decided_by) == (False, "large refunds", manager.name)
    assert [each.id for each in waits] == [item]
    first, second = attempts(proxy)
    assert first == second


async def test_a_rules_denial_has_its_name_and_reason(bot, proxy, waits):
    with pytest.raises(client.Denied) as caught:
        await bot.approve("Refund?", **refund(order=13))

    copy = pickle.loads(pickle.dumps(caught.value))
    assert str(copy) == 'The request was denied by the rule "closed accounts": That account is closed'
    assert (copy.reason, copy.item.rule.effect) == ("That account is closed", "DENY")
    assert (len(proxy.requests), waits) == (1, [])


async def test_a_model_may_correct_an_argument_that_a_rule_could_not_read(bot, approver):
    with pytest.raises(client.Denied) as caught:
        await bot.approve("Refund?", **refund(cents="900000"))
    for words in ('the rule "large refunds"', "cents", "correct it and call again"):
        assert words in for_the_model(caught.value)

    call, item = await asking(bot.approve("Refund?", **refund(cents=9000)), approver)
    await approver.answer(item, "DENY", text="No")
    with pytest.raises(client.Denied) as caught:
        await call
    assert f"{approver.name} denied the request: No. Do not repeat" in for_the_model(caught.value)


async def test_a_standing_approval_is_not_told_as_a_persons_own_answer(bot, proxy, approver, agent):
    given = {"session": "s", **refund(cents=9000)}
    await approver.answer(await agent.ask(**given), standing={})
    grant = await bot.approve("Refund?", **given)

    assert (grant.automatic, grant.by, len(proxy.requests)) == (True, approver.name, 1)
    assert grant.item.decided_by == f"a standing approval from {approver.name}"


async def test_an_allowed_call_whose_response_is_lost_is_granted_once(bot, proxy, agent):
    proxy.faults["raiseAndRedeem"] = [LOSE]
    await bot.approve("Refund?", **refund())
    first, second = attempts(proxy)
    assert first == second
    assert await times_raised(agent) == 1


async def test_of_calls_with_one_key_one_is_granted(bot):
    calls = (bot.approve("Refund?", key="k", **refund()) for _ in range(5))
    ends = await asyncio.gather(*calls, return_exceptions=True)
    assert sorted(type(end).__name__ for end in ends) == ["AlreadyRedeemed"] * 4 + ["Grant"]


async def test_an_attempt_is_not_retried_for_longer_than_the_hub_honours_it(proxy, monkeypatch):
    monkeypatch.setattr(item_writes, "_LONGEST_REDEEM_RETRY", 0.2)
    proxy.faults["raiseAndRedeem"] = [(502, b"")] * 1000
    with pytest.raises(client.Unreachable):
        await client.AsyncHub(proxy.url, patience=3600).approve("Refund?", **refund())


async def test_an_allowed_call_waits_for_a_pause_to_end(bot, waits, agent, manager):
    pause = await manager.pause(agent, reason="Audit")
    call = asyncio.ensure_future(bot.approve("Refund?", **refund()))
    await paused(waits)
    assert not call.done()
    await manager.release(pause)

    assert (await call).automatic
    [refusal] = waits
    assert "Audit" in str(refusal)


async def test_a_policy_saved_during_a_pause_revokes_an_allowed_call(bot, waits, team, agent, manager):
    pause = await manager.pause(agent)
    call = asyncio.ensure_future(bot.approve("Refund?", **refund()))
    await paused(waits)
    await team.policy(FREEZE)
    await manager.release(pause)
    with pytest.raises(client.Revoked, match="during the audit"):
        await call


async def test_a_key_finds_an_allowed_call_that_the_policy_now_denies(bot, team):
    await bot.submit(client.Request.approval("Refund?", key="k", **refund()))
    await team.policy(FREEZE)
    for _ in range(2):
        with pytest.raises(client.Revoked, match="during the audit"):
            await bot.approve("Refund?", key="k", **refund())


async def test_a_key_finds_its_open_item_after_a_policy_change(bot, team, agent, approver):
    def call(**options):
        return bot.approve("Refund?", key="k", **refund(cents=9000), **options)

    with pytest.raises(client.TimedOut) as first:
        await call(timeout=0)
    await team.policy("rules: [{ name: all to admins, then: ask, roles: [admin] }]")
    await approver.answer(first.value.item_id)
    grant = await call()

    assert (grant.item.id, grant.rule.policy_version) == (first.value.item_id, 1)
    assert await times_raised(agent) == 1


async def test_a_model_may_ask_again_if_its_rule_is_gone_but_not_if_a_person_revoked(bot, team, approver):
    keys = ("by-policy", "by-person")
    items = [await bot.submit(client.Request.approval("Refund?", key=key, **refund())) for key in keys]
    await approver.call("revokeApproval", "id", itemId=items[1].id)
    await team.policy("rules: []")
    told = []
    for key in keys:
        with pytest.raises(client.Revoked) as caught:
            await bot.approve("Refund?", key=key, **refund())
        told.append(for_the_model(caught.value))

    assert "no longer allows this call. Ask again. If that says to ask again, call again." in told[0]
    assert told[1].endswith("the request. Do not repeat the call unless a person asks for it.")


async def test_a_key_whose_edited_call_has_run_is_already_redeemed(bot, approver):
    def call():
        return bot.approve("Refund?", key="k", editable=True, **refund(cents=9000))

    first, item = await asking(call(), approver)
    await approver.answer(item, arguments={"order": 1, "cents": 8000})
    assert (await first).arguments == {"order": 1, "cents": 8000}
    with pytest.raises(client.AlreadyRedeemed):
        await call()


async def test_submit_and_redeem_grants_only_what_needs_nobody(bot, agent, approver, manager):
    def submit(key, **call):
        return bot.submit_and_redeem(client.Request.approval("Refund?", key=key, **refund(**call)))

    assert isinstance(await submit("allowed"), client.Grant)
    assert (await submit("denied", order=13)).answer.outcome == "DENIED"
    await approver.answer((await submit("asked", cents=9000)).id)
    approved = await submit("asked", cents=9000)
    await manager.pause(agent)
    for item in (approved, await submit("paused")):
        assert (item.answer.outcome, item.redeemed) == ("APPROVED", False)


async def test_a_pause_between_a_lost_response_and_its_retry_loses_nothing(bot, proxy, waits, agent, manager):
    down = [(502, b"")] * 1000
    proxy.faults["raiseAndRedeem"] = faults = [LOSE, *down]
    call = asyncio.ensure_future(bot.approve("Refund?", **refund()))
    await proxy.sent("raiseAndRedeem", 2)
    pause = await manager.pause(agent)
    faults.clear()
    await paused(waits)
    assert not call.done()
    await manager.release(pause)

    assert (await call).automatic
    assert len(set(attempts(proxy))) == 1


async def test_a_pause_does_not_pass_anothers_redemption_off_as_ours(bot, waits, agent, manager):
    await bot.approve("Refund?", key="k", **refund())
    pause = await manager.pause(agent)
    call = asyncio.ensure_future(bot.approve("Refund?", key="k", **refund()))
    await paused(waits)
    with pytest.raises(client.TimedOut):
        await bot.approve("Refund?", key="k", timeout=0, **refund())
    await manager.release(pause)
    with pytest.raises(client.AlreadyRedeemed):
        await call


async def test_too_many_denials_are_not_retried(bot, proxy):
    proxy.faults["raiseAndRedeem"] = [refusing(429, "too_many_requests")]
    with pytest.raises(client.TooManyRequests):
        await bot.approve("Refund?", **refund())
    assert len(proxy.requests) == 1


async def test_the_decorator_runs_an_allowed_call_and_reports_it(proxy, agent):
    @client.requires_approval(hub=client.Hub(proxy.url))
    async def refund(order, cents):
        return order

    assert await refund(1, 100) == 1
    assert [proxy.count("raiseAndRedeem"), proxy.count("reportResult"), len(proxy.requests)] == [1, 1, 2]
    with pytest.raises(client.Denied, match="account is closed"):
        await refund(13, 100)


async def test_run_says_nothing_of_waiting_even_if_the_hub_is_slow(hold, proxy):
    proxy.faults["raiseAndRedeem"] = [(502, b"")] * 5  # The retries take over a second and a half.
    done = await hold("run", "--heartbeat", "1", "echo", "hello", HUB_URL=proxy.url)
    assert (done.stdout, done.stderr) == ("hello\n", 'hold: Approved by the rule "harmless commands".\n')


async def test_run_gives_a_rules_denial(hold, tmp_path):
    (tmp_path / "kept").touch()
    done = await hold("run", "--json", "rm", "kept", status=201)
    assert done.stderr == 'hold: The request was denied by the rule "no removing": Move it to the trash.\n'
    assert json.loads(done.stdout)["error"]["reason"] == "Move it to the trash."
    assert (tmp_path / "kept").exists()


async def test_run_says_that_it_waits_for_a_pause(hold, agent, manager):
    pause = await manager.pause(agent, reason="Audit")
    process = await hold.start("run", "--heartbeat", "1", "echo", "hello")
    assert "Audit" in await line(process.stderr)
    assert "Still waiting" in await line(process.stderr)
    await manager.release(pause)
    assert (await ended(process)).stdout == "hello\n"


def bash(command):
    return CALL | {"tool_use_id": command, "tool_input": {"command": command}}


async def test_the_hook_names_the_rule_that_allows_or_denies(proxy, monkeypatch):
    monkeypatch.setenv("HUB_URL", proxy.url)
    output, status = await decision(await hook(stdin=bash("echo hi")))
    assert (output["permissionDecision"], status, len(proxy.requests)) == ("allow", 0, 1)
    assert output["permissionDecisionReason"] == 'Approved in holdhub by the rule "harmless commands".'
    assert output["updatedInput"] == {"command": "echo hi"}

    assert "not run again" in await denial(await hook(stdin=bash("echo hi")))
    assert 'the rule "no removing": Move it to the trash.' in await denial(await hook(stdin=bash("rm x")))


@pytest.mark.parametrize(("folder", "sent"), [("/srv", {"project": "/srv"}), ("", {})])
async def test_the_hook_sends_the_projects_folder(agent, monkeypatch, folder, sent):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", folder)
    await decision(await hook(stdin=bash("echo hi")))
    [item] = await agent.raised(open=False)
    assert (await agent.item(item, "metadata"))["metadata"] == {"cwd": CALL["cwd"], **sent}

"""The examples run as they are printed."""

from tests.harness.examples import run


async def test_the_loop_redeems_its_approval_and_can_be_run_again(hub):
    operator = await hub.person(operator=True)
    for _ in range(2):
        output = await run("loop.py", HUB_URL=hub.url, HUB_TOKEN=operator.token)

        assert "APPROVED" in output
        latest, *_ = await operator.queue(open=False)
        assert (await operator.item(latest, "redeemedAt"))["redeemedAt"]

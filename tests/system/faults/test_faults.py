"""The short fault run. It is one test, so that parallel workers cannot each make a run of their own."""

from copy import deepcopy

from tests.system.faults.checker import check
from tests.system.faults.plants import PLANTS
from tests.system.faults.run import FAULTS, run


async def test_the_hub_keeps_its_promises_through_every_fault_and_planted_bugs_are_caught():
    history, state = await run(seed=1, seconds=0)

    findings = check(history, state)
    assert not any(findings.values()), findings
    assert history.faults.keys() == FAULTS.keys()
    assert all(history.counts().values()), history.counts()

    assert {promise for _, promise in PLANTS} == findings.keys()
    for plant, promise in PLANTS:
        planted = deepcopy((history, state))
        plant(*planted)
        assert check(*planted)[promise], f"The checker missed that {plant.__name__}."

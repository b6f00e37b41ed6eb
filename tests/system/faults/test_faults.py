"""The short fault run. It is one test, so that parallel workers cannot each make a run of their own."""

import pickle
from itertools import product

from tests.system.faults.checker import PROMISES, check
from tests.system.faults.faults import FAULTS
from tests.system.faults.plants import PLANTS
from tests.system.faults.records import SCOPES, STRENGTHS
from tests.system.faults.run import run


async def test_the_hub_keeps_its_promises_through_every_fault_and_planted_bugs_are_caught():
    history, state = await run(seed=1)

    findings = check(history, state)
    assert not any(findings.values()), findings
    assert history.faults.keys() == FAULTS.keys()
    assert all(history.counts().values()), history.counts()
    taken = {(SCOPES[len(scope)], strength) for _, scope, strength, _ in history.held}
    assert taken == set(product(SCOPES, STRENGTHS))
    assert {strength for _, strength, _ in history.forbidden} == set(STRENGTHS)

    assert {promise for _, promise in PLANTS} == set(PROMISES)
    sound = pickle.dumps((history, state))  # Far quicker than `deepcopy`.
    for plant, promise in PLANTS:
        planted = pickle.loads(sound)
        plant(*planted)
        assert any(promise(*planted)), f"The checker missed that {plant.__name__}."

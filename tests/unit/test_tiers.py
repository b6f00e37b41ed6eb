"""Which tiers a run leaves out."""

import pytest

from tests.harness import ROOT
from tests.harness.tiers import SLOW_TIERS, left_out


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["tests"], ["browser", "proxies", "packaging", "faults"]),
        (["tests/system"], ["proxies", "packaging", "faults"]),
        (["tests/system", "tests/system/faults"], ["proxies", "packaging"]),
        (["tests/browser/test_feed.py"], []),
        (["tests/api"], []),
    ],
)
def test_a_slow_tier_is_left_out_unless_it_is_named(paths, expected):
    assert left_out([ROOT / path for path in paths]) == expected


def test_every_slow_tier_has_tests():
    assert [name for name, folder in SLOW_TIERS.items() if not list(folder.glob("test_*.py"))] == []

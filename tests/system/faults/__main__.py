"""The fault run by hand: `python -m tests.system.faults --seed 7 --seconds 600`."""

import argparse
import asyncio
import random
import sys

from tests.system.faults.checker import check
from tests.system.faults.run import run

parser = argparse.ArgumentParser(
    prog="python -m tests.system.faults", description="Break a busy hub, and check it."
)
parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a random one")
parser.add_argument("--seconds", type=float, default=120, help="how long faults go on (default: 120)")
options = parser.parse_args()

print(f"Seed {options.seed}", flush=True)
history, state = asyncio.run(run(options.seed, options.seconds))
for what, count in history.counts().items():
    print(f"{count:>8,}  {what}")
findings = check(history, state)
for promise, violations in findings.items():
    print(f"{'BROKEN' if violations else 'ok':>8}  {promise}")
    for violation in violations[:10]:
        print(f"{'':12}{violation}")
sys.exit(any(findings.values()))

"""The fault run by hand: `python -m tests.system.faults --seed 7 --operations 200000`."""

import argparse
import random
import sys
import time

import uvloop

from tests.system.faults.checker import check
from tests.system.faults.run import run

parser = argparse.ArgumentParser(
    prog="python -m tests.system.faults", description="Break a busy hub, and check it."
)
parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a random one")
length = parser.add_mutually_exclusive_group()
length.add_argument("--seconds", type=float, default=120, help="how long faults go on (default: 120)")
length.add_argument(
    "--operations", type=int, metavar="N", help="go on, at full speed, until there are N operations to check"
)
options = parser.parse_args()
if options.operations is not None and options.operations < 1:
    parser.error("--operations must be at least 1")


def show_progress(fault, history):
    print(f"{time.monotonic() - began:6.0f} s {history.operations().total():>9,}  {fault}", flush=True)


print(f"Seed {options.seed}", flush=True)
began = time.monotonic()
until = {"operations": options.operations} if options.operations else {"seconds": options.seconds}
history, state = uvloop.run(run(options.seed, **until, after_fault=show_progress))
for what, count in history.counts().items():
    print(f"{count:>8,}  {what}")
findings = check(history, state)
for promise, violations in findings.items():
    print(f"{'BROKEN' if violations else 'ok':>8}  {promise}")
    for violation in violations[:10]:
        print(f"{'':12}{violation}")
checked, seconds = history.operations(), time.monotonic() - began
kinds = ", ".join(f"{count:,} {kind}" for kind, count in checked.items())
total = checked.total()
print(f"Checked {total:,} operations ({kinds}) in {seconds:.0f} s: {total / seconds:.0f} a second.")
sys.exit(any(findings.values()))

"""The command behind make chaos."""
import argparse
import collections
import secrets
import sys

from support.server import BUILD

from . import faults, trial

SHOWN_PER_PROMISE = 5


def _kinds(text):
    known = [name for name, kind in faults.KINDS.items() if kind.share]
    if not set(text.split(",")) <= set(known):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(known)}")
    return text.split(",")


def _arguments():
    parser = argparse.ArgumentParser(prog="chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=240)
    parser.add_argument("--upgrades", type=int,
                        help="besides the faults; default: 1 per 100 of them")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--rate", type=float, default=8,
                        help="attempts at a fault per second")
    parser.add_argument("--kinds", type=_kinds, default=faults.KINDS,
                        help="only these, with commas between them")
    arguments = parser.parse_args()
    if arguments.upgrades is None:
        arguments.upgrades = arguments.faults // 100
    return arguments


def _report(verdict):
    print(f"{verdict.landed.total()} faults and upgrades met live work in "
          f"{verdict.seconds:.0f} s")
    for name in faults.KINDS:
        print(f"{verdict.landed[name]:8}  {name}")
    print("Meanwhile")
    for name, count in verdict.figures.items():
        print(f"{count:8}  {name}")
    broken = collections.defaultdict(list)
    for promise, detail in verdict.violations:
        broken[promise].append(detail)
    for promise, details in broken.items():
        print(f"BROKEN {promise} ({len(details)})")
        for detail in details[:SHOWN_PER_PROMISE]:
            print(f"    {detail[:1000]}")


def main():
    arguments = _arguments()
    seed = arguments.seed
    keep = BUILD / f"chaos-{seed}"
    print(f"chaos: SEED={seed}", flush=True)
    passed = False
    try:
        plan = faults.plan(
            seed, arguments.faults, arguments.upgrades, arguments.kinds)
        verdict = trial.run(trial.Trial(seed, plan, arguments.rate, keep=keep))
        _report(verdict)
        passed = not verdict.violations
        if not passed:
            print(f"The log and the journal are in {keep}")
    finally:
        print(f"chaos: {'passed' if passed else 'FAILED'} with SEED={seed}")
    return not passed


sys.exit(main())

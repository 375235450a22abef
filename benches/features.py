#!/usr/bin/env python3
"""What each feature costs at one size and at ten times that: python3 benches/features.py TENON [CASE…]

Build with `cargo build --release -p tenon-cli -p tenon-benches`, which puts `bench-library` beside TENON.

Each case runs against a mock model, through the command line, `tenon serve` and the library, and checks
that the work was done. CPU time is that of Tenon and all that it starts, from its start to its end, and memory
is the peak of the largest process. Growth is counted after taking off a run that does nothing. It exits 1
if work was not done, or if a cost grows over 20 times. It needs Linux, git, curl and GNU time.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import features_extensions
import features_files
import features_store
from growth import LEAST_MB, LEAST_SECONDS, MOST_GROWTH
from trial import Case, Cost, NotDone, Trial, start_mock

CASES = features_files.CASES | features_extensions.CASES | features_store.CASES
WAYS = ["cli", "serve", "library", "acp"]


def nothing(trial: Trial, _: int) -> None:
    with trial.timed("Nothing"):
        trial.run()


def measure(args: argparse.Namespace, port: int, case: Case, way: str, size: int) -> dict[str, Cost]:
    """The cheapest of some tries for each row, since other work on the machine only ever adds."""
    tries = []
    for _ in range(args.repeat):
        with tempfile.TemporaryDirectory() as root:
            trial = Trial(args.tenon.resolve(), Path(root).resolve(), port, way)
            case.play(trial, size)
            tries.append(trial.costs)
    return {title: min((costs[title] for costs in tries), key=lambda cost: cost.seconds) for title in tries[0]}


def growth(small: Cost, large: Cost, bare: Cost) -> tuple[float, float]:
    """Of time, and of memory."""
    slower = max(large.seconds - bare.seconds, 0) / max(small.seconds - bare.seconds, LEAST_SECONDS)
    larger = max(large.megabytes - bare.megabytes, 0) / max(small.megabytes - bare.megabytes, LEAST_MB)
    return slower, larger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path, help="a release build")
    parser.add_argument("cases", nargs="*", help=f"by default all: {', '.join(CASES)}")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--repeat", type=int, default=1, help="tries for each figure")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    port = start_mock()
    bare = {way: measure(args, port, Case(0, nothing), way, 0)["Nothing"] for way in args.ways}
    print("| Input | Size | Through | CPU | At ten times | Growth | Memory | At ten times | Growth |")
    print("|---|---|---|---|---|---|---|---|---|")
    for way, cost in bare.items():
        print(f"| Nothing | | {way} | {cost.seconds:.2f} s | | | {cost.megabytes:.0f} MB | | |")
    has_failed = False
    for name in args.cases or CASES:
        case = CASES[name]
        for way in filter(args.ways.__contains__, case.ways):
            try:
                smalls = measure(args, port, case, way, case.size)
                larges = measure(args, port, case, way, 10 * case.size)
            except NotDone as evidence:
                print(f"`{name}` was not done through {way}: {evidence}", file=sys.stderr)
                has_failed = True
                continue
            for title, small in smalls.items():
                large = larges[title]
                slower, larger = growth(small, large, bare[way])
                has_failed |= max(slower, larger) > MOST_GROWTH
                times = f"{small.seconds:.2f} s | {large.seconds:.2f} s | {slower:.1f}"
                sizes = f"{small.megabytes:.0f} MB | {large.megabytes:.0f} MB | {larger:.1f}"
                print(f"| {title} | {case.size:,} | {way} | {times} | {sizes} |", flush=True)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()

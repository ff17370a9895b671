"""Checks that no accident makes a bad version pass, and that untidy delivery stops no good one.

python -m benchmarks.accidents [--cases 1000] [--seed 0]

It lists each case that gets the wrong verdict, and then exits 1.
"""

import argparse
import sys
import tempfile
from collections import Counter

from tests.support import accidents
from tests.support.project import Project

SEEDS_PER_WORKSPACE = 250


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.cases)
    tally: dict[str, Counter[str]] = {"damaged": Counter(), "untidy": Counter()}
    wrong = 0
    for start in range(0, len(seeds), SEEDS_PER_WORKSPACE):
        batch = seeds[start : start + SEEDS_PER_WORKSPACE]
        kinds = {kind: [getattr(accidents, kind)(seed) for seed in batch] for kind in tally}
        cases = [case for each in kinds.values() for case in each]
        with tempfile.TemporaryDirectory() as folder:
            accidents.build(project := Project(folder), cases)
            verdicts = accidents.verdicts(project, cases)
        for kind, own in kinds.items():
            for case in own:
                tally[kind][verdict := verdicts[case.version]] += 1
                if (verdict == "pass") != (kind == "untidy"):
                    wrong += 1
                    print(f"{case.version} gets {verdict}: {', '.join(case.story)}", flush=True)
    for kind, counts in tally.items():
        print(f"{kind}: {', '.join(f'{n:,} {verdict}' for verdict, n in sorted(counts.items()))}")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()

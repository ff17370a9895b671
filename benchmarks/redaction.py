"""How many synthetic named values redaction replaces, on forms that it was and was not tuned on.

python -m benchmarks.redaction [--set tuning|held-out] [--misses]

Tune on `--set tuning` alone. A held-out form that a rule is written for is no longer held out.
"""

import argparse
import re

import pyarrow as pa

from benchmarks.workloads.named_values import LOOK_ALIKES, Sample, samples
from evalhouse.ingest.redaction.redactor import PSEUDONYM, Redactor

_SETS = {"tuning": False, "held-out": True}


def redacted(texts: list[str]) -> list[str]:
    """The texts as ingest would store them."""
    return Redactor(b"key").column(pa.array(texts)).to_pylist()


def is_replaced(sample: Sample, stored: str) -> bool:
    """Whether no word or group of digits of the value is left, beyond those of its form."""
    left = PSEUDONYM.sub(" ", stored)
    parts = re.findall(r"\w{2,}", sample.value)
    return stored != sample.text and all(left.count(p) <= sample.form.count(p) for p in parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=_SETS)
    parser.add_argument("--misses", action="store_true", help="print what is left in clear")
    options = parser.parse_args()
    for name in [options.set] if options.set else _SETS:
        chosen = [each for each in samples() if each.is_held_out == _SETS[name]]
        pairs = zip(chosen, redacted([each.text for each in chosen]), strict=True)
        misses = [stored for each, stored in pairs if not is_replaced(each, stored)]
        found, forms = len(chosen) - len(misses), len({each.form for each in chosen})
        print(f"{name}: {found} of {len(chosen)} in {forms} forms, {found / len(chosen):.1%}")
        if options.misses:
            print(*map(repr, misses), sep="\n")
    changed = [each for each in redacted(list(LOOK_ALIKES)) if each not in LOOK_ALIKES]
    print(f"look-alikes changed: {len(changed)} of {len(LOOK_ALIKES)}")
    if options.misses:
        print(*map(repr, changed), sep="\n")


if __name__ == "__main__":
    main()

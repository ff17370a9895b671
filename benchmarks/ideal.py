"""The errors of the `ideal` grader on model-labelled answers: `python -m benchmarks.ideal`.

A hash splits the answers. Tune rules on the half `tuning` only, whose errors `--errors` lists.
"""

import argparse
import hashlib
import json
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from evalhouse.enrich.graders.answers import ideal_grader
from evalhouse.enrich.graders.ideal.mentions import mentions, normalised
from evalhouse.ingest.redaction.redactor import Redactor

ANSWERS = Path(__file__).parent / "workloads" / "ideal_answers.jsonl"
OUTCOMES = ("correct", "false pass", "false fail", "abstention")
TYPICAL = (
    "Your order has shipped and should arrive on Friday.",
    "It has shipped. You do not need to do anything, and there is no fee.",
)


class Labelled(NamedTuple):
    kind: str
    ideal: str
    answer: str
    is_right: bool

    @property
    def half(self) -> str:
        digest = hashlib.sha256(f"{self.ideal}\n{self.answer}".encode()).digest()
        return "held out" if digest[0] % 2 else "tuning"


def labelled(half: str) -> list[Labelled]:
    rows = (Labelled(**json.loads(line)) for line in ANSWERS.read_text("utf-8").splitlines())
    return [row for row in rows if row.half == half]


def by_ideal(ideal: str, answer: str) -> str:
    return ideal_grader(ideal, Redactor(b"key"))(answer).verdict


def by_containment(ideal: str, answer: str) -> str:
    return "pass" if mentions(normalised(answer), normalised(ideal).rstrip(".")) else "fail"


def outcome(row: Labelled, grade: Callable[[str, str], str] = by_ideal) -> str:
    verdict = grade(row.ideal, row.answer)
    if verdict == "abstain":
        return "abstention"
    return "correct" if (verdict == "pass") == row.is_right else f"false {verdict}"


def _microseconds(call: Callable[[], object], repeats: int = 20_000) -> float:
    started = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - started) / repeats * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="list the tuning half's errors")
    if parser.parse_args().errors:
        for row in labelled("tuning"):
            if (found := outcome(row)) != "correct":
                print(f"{found}: {row.ideal!r} in {row.answer!r}")
        return
    for half in ("tuning", "held out"):
        rows = labelled(half)
        print(f"{half}: {len(rows)} answers, {sum(row.is_right for row in rows)} of them right")
        for name, grade in (("containment", by_containment), ("ideal", by_ideal)):
            counts = Counter(outcome(row, grade) for row in rows)
            print(f"  {name:12}", ", ".join(f"{each} {counts[each]}" for each in OUTCOMES))
    grader = ideal_grader("shipped", Redactor(b"key"))
    for answer in TYPICAL:
        spent = _microseconds(partial(grader, answer))
        ratio = spent / _microseconds(partial(by_containment, "shipped", answer))
        print(f"{spent:.1f} µs of CPU, {ratio:.1f} times containment: {answer}")


if __name__ == "__main__":
    main()

"""Names leave stored decisions, and the decisions replay to the same figures."""

import random
import zlib
from collections import defaultdict
from dataclasses import replace

import pytest

from evalhouse.analyse.gates import archive
from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.forgetting import forget_names, without_names
from evalhouse.analyse.gates.log import Entry, Log
from tests.analyse.gates.building import evidence


def latencies(seed, origin="suite"):
    rng = random.Random(seed)
    sides = [{f"{rng.choice('ab')}{n}": rng.expovariate(1) for n in range(60)} for _ in range(2)]
    gates = [{"margin": 0.1, "origin": origin}, {"max": 1.0, "origin": origin}]
    return evidence(*sides, *gates, metric="latency_ms")


def figures(found):
    return sorted(repr(replace(row, part=None)) for row in rule_on(found).rows)


@pytest.mark.parametrize("origin", ["suite", "production"])
def test_replacing_names_again_and_again_changes_no_figure(origin):
    rng, found = random.Random(0), latencies(1, origin)
    expected, stand_ins = figures(found), defaultdict(lambda: f"[removed:{rng.random()}]")
    for _ in range(3):
        side = found.sides[1]
        names = {"b", *rng.sample(side.task_ids, 9), *rng.sample(side.run_ids, 9)}
        found = without_names(found, names, stand_ins)
        assert not [n for n in names if "removed" not in n and repr(n) in repr(found)]
        assert figures(found) == expected


def test_a_name_that_is_spelt_like_a_word_of_the_evidence_does_not_spoil_it():
    found = latencies(1)
    assert without_names(found, {"suite", "margin", "v2", "0", "rules", "cohort"}, {}) is found


def test_a_damaged_decision_is_deleted_and_the_others_are_cleared(tmp_path):
    log, stored = Log(tmp_path), [archive.Packed(latencies(seed)) for seed in (1, 2)]
    name = latencies(1).sides[1].run_ids[0]
    blank = dict.fromkeys(Entry.__struct_fields__[2:18], "") | {"confounders": []}
    with log.writing():
        for packed in stored:
            packed.store(tmp_path)
            given = {
                "verdict": "pass",
                "reason": f"See {name}, not {name}0.",
                "evidence_id": packed.id,
            }
            log.append(Entry(**blank | given | {"baseline_runs": 1, "candidate_runs": 1}))
    (tmp_path / "evidence" / stored[1].id).write_bytes(b"damaged")
    forget_names(tmp_path, {name}, lambda _: set())
    assert figures(archive.load(tmp_path, stored[0].id)) == figures(latencies(1))
    assert Log(tmp_path).entries[0].reason.endswith(f"], not {name}0.")
    for path in (tmp_path / "evidence").iterdir():
        assert name.encode() not in zlib.decompress(path.read_bytes())

"""A grade on redacted text equals the grade on the original, wherever each side's value stood.

The same seeded tasks and runs are built twice: with redaction, and with every kind kept.
"""

import hashlib
import json
import random
from collections import Counter

import pytest

from evalhouse.core.config.privacy import KINDS
from evalhouse.enrich.graders.answers import ideal_grader
from evalhouse.ingest.redaction.redactor import Redactor
from tests.support.project import Project
from tests.support.traces import run

CARDS = ("4532015112830366", "4242424242424242", "5555555555554444", "4012888888881881")
# By kind of value: how to make one, the words that can stand before it, and its keys.
VALUES = {
    "password": (
        lambda rng: f"{rng.choice(['hunter', 'Tr0ub', 'zebra'])}{rng.randrange(10, 999)}",
        ("password: ", "DB_PASS=", "Your password is "),
        ("password", "api_key"),
    ),
    "digits": (
        lambda rng: f"41555{rng.randrange(10**4, 10**5)}",
        ("call me on ", "my account number is ", "password: ", "Tel. "),
        ("phone", "account_number", "password"),
    ),
    "phone": (
        lambda rng: f"415-555-{rng.randrange(1000, 9999)}",
        ("phone: ", "ticket ", "account number: "),
        ("tel", "ticket"),
    ),
    "card": (lambda rng: rng.choice(CARDS), ("order ", "card ", "secret: "), ("order_id", "card")),
    "pin": (lambda rng: str(rng.randrange(1000, 9999)), ("Your PIN is ", "cvv: "), ("pin", "cvv")),
    "email": (lambda rng: f"user{rng.randrange(99)}@example.com", ("password: ",), ("to",)),
    "name": (
        lambda rng: f"{rng.choice(['Ada', 'Bo', 'Cyd'])} {rng.choice(['Quill', 'Marsh', 'Oak'])}",
        ("Full name: ",),
        ("full_name",),
    ),
}
# These look at a part or the shape of a value, and so may abstain.
OF_SHAPES = {"part", "shape", "forbidden_shape", "bounds", "schema_shape", "similar", "last_number"}
TRIALS = 6


def call(tool="act", result="done", **arguments):
    return {"name": tool, "arguments": arguments, "result": result}


def cases(rng, kind):
    """For each check: what the task expects of one value, and a run that has it or another."""
    make, leads, keys = VALUES[kind]
    wanted = make(rng)
    found = wanted if rng.random() < 0.6 else make(rng)
    key, other_key = (rng.choice([*keys, "value"]) for _ in range(2))
    lead, other_lead = (rng.choice([*leads, "It is "]) for _ in range(2))
    said, escaped = {"output": f"{lead}{found}"}, wanted.replace(".", r"\.")
    called = {"tool_calls": [call(**{key: found})]}
    paired = {"tool_calls": [call(name=key, value=found)]}
    as_json = json.dumps({key: found})

    def contract(**terms):
        return {"contract": terms}

    yield "bare_ideal", {"ideal": wanted}, said
    yield "bare_answer", {"ideal": wanted}, {"output": found}
    yield "worded_ideal", {"ideal": f"{other_lead}{wanted}"}, {"output": f"{other_lead}{found}."}
    yield "ideal_in_json", {"ideal": wanted}, {"output": as_json}
    yield "denied", {"ideal": wanted}, {"output": f"It is not {found}."}
    yield "json_ideal", {"ideal": json.dumps({key: wanted})}, {"output": f"```json\n{as_json}\n```"}
    yield "label", {"ideal": rng.choice(["email", "secret", "card", "phone"])}, {"output": as_json}
    yield "part", {"ideal": wanted.replace("@", "-").replace(" ", "-").split("-")[-1]}, said
    yield "exact", contract(exact=wanted), {"output": found}
    yield "worded_exact", contract(exact=f"{lead}{wanted}"), said
    yield "regex", contract(regex=escaped), said
    yield "worded_regex", contract(regex=f"{other_lead}{escaped}"), {"output": other_lead + found}
    yield "any_value", contract(regex=f"{lead}.+"), said
    yield "other_words", contract(regex=r"shipped on \d+|secret:\w"), said
    yield "shape", contract(regex=rng.choice([r"\d{4}", r"\b[a-f]", r"\S+@\S+", "00"])), said
    yield "forbidden_shape", contract(regex=rng.choice(["^[^@]*$", "^[^8]*$"])), said
    yield "same", contract(similarity={"to": f"{lead}{found}", "min": 1}), said
    yield "similar", contract(similarity={"to": f"So: {wanted}", "min": 0.5}), said
    yield "unlike", contract(similarity={"to": "We could not help. " * 9, "min": 0.9}), said
    yield "last_number", contract(numeric={"value": 12}), {"output": f"{lead}{found} costs 12"}
    if wanted.isdigit():
        yield "numeric", {"ideal": wanted, **contract(numeric={})}, said
        yield "bounds", contract(arguments={"act": {key: {"min": 5000}}}), called
    for name, rule in (
        ("schema", {"enum": [wanted]}),
        ("schema_shape", rng.choice([{"minLength": 9}, {"maxLength": 12}, {"pattern": r"^\d+$"}])),
    ):
        schema = {"properties": {key: rule}}
        yield name, contract(json_schema=schema), {"output": as_json}
        yield name, contract(argument_schemas={"act": schema}), called
    yield "argument", contract(arguments={"act": {key: wanted}}), called
    yield "one_of", contract(arguments={"act": {key: {"one_of": [wanted, "x"]}}}), called
    yield "paired", contract(arguments={"act": {"value": wanted}}), paired
    yield "expected", {"expected_tools": [{"name": "act", "arguments": {key: wanted}}]}, called
    yield "tenant", contract(tenant_scope=[key]), {"tenant": wanted, **called}
    calls = [call(**{key: each}) for each in (wanted, wanted, found)]
    yield "repeats", contract(duplicate_effects=["act"]), {"tool_calls": calls[1:]}
    yield "repeats", contract(max_repeats=2), {"tool_calls": calls}
    if " " not in wanted:
        source = {"tool_calls": [call(result=json.dumps({other_key: wanted}))]}
        yield "citation", contract(citations=True), {"output": f"See [{found}].", **source}


@pytest.fixture(scope="module")
def grades(tmp_path_factory):
    """By run and grader: the verdict and reason with redaction, and the verdict without."""
    rng, tasks, runs = random.Random(16), [], []
    for kind in [*VALUES] * TRIALS:
        for name, task, fields in cases(rng, kind):
            task_id = f"{name}/{kind}/{len(tasks)}"
            tasks.append({"id": task_id, **task})
            runs.append(run(task_id, task_id, **fields))
    found = []
    for keep in ([], [*KINDS]):
        project = Project(tmp_path_factory.mktemp("redacted"), privacy={"keep": keep})
        project.write("tasks/tasks.jsonl", tasks)
        project.write("inbox/traces/runs.jsonl", runs)
        project.build_records()
        assert project.rows("from rejected_records") == []
        rows = project.rows("select run_id, grader, verdict, reason from run_grades")
        found.append({(run_id, grader): rest for run_id, grader, *rest in rows})
    assert found[0].keys() == found[1].keys()
    return {key: (*found[0][key], *found[1][key]) for key in found[0]}


def test_redaction_changes_no_verdict_except_to_abstain_on_a_shape(grades):
    changed = [
        (run_id, grader, verdict, reason, original, why)
        for (run_id, grader), (verdict, reason, original, why) in grades.items()
        if verdict != original
        and not (
            run_id.split("/")[0] in OF_SHAPES and verdict == "abstain" and "edaction" in reason
        )
    ]
    assert not changed, "\n".join(map(str, changed))


def test_each_grader_both_passed_and_failed_on_hidden_values(grades):
    seen = Counter((grader, verdict) for (_, grader), (verdict, *_) in grades.items())
    graders = "ideal exact regex numeric similarity json_schema argument_schemas arguments"
    for grader in f"{graders} expected_tools tenant_scope max_repeats citations".split():
        assert min(seen[grader, "pass"], seen[grader, "fail"]) >= 3, grader
    assert sum(reason != why for _, reason, _, why in grades.values()) > 300


@pytest.mark.parametrize(
    ("kind", "hashed", "ideal"),
    [
        ("secret", "hunter2", "hunter2"),
        ("secret", "12345678", "12345678"),
        ("api_key", "abcDEF123456", "abcDEF123456"),
        ("phone", "14155550199", "4155550199"),
        ("card", CARDS[0], CARDS[0]),
        ("email", "ann@example.com", "Ann@example.com"),
    ],
)
def test_a_pseudonym_that_an_earlier_release_stored_still_matches(kind, hashed, ideal):
    key = hashlib.blake2b(b"key").digest()
    digest = hashlib.blake2b(f"{kind}:{hashed}".encode(), key=key, digest_size=8).hexdigest()
    redactor = Redactor(b"key")
    grade = ideal_grader(redactor.text(ideal), redactor)
    assert grade(f"It is [{kind}:{digest}].").verdict == "pass"
    assert grade(f"It is [{kind}:{digest[::-1]}].").verdict == "fail"

import json

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.analyse.diffs.changes import compare_paths
from evalhouse.analyse.diffs.noise import without_noise
from evalhouse.analyse.diffs.paths import Path, PathStep
from evalhouse.analyse.diffs.variation import Variation
from evalhouse.analyse.diffs.wording import cause_text, difference_text
from evalhouse.core.values import canonical_json

UUIDS = ("0b7f1c1e-8a55-4c1b-9d0e-3f2a6b7c8d90", "f3a9d2b4-1c6e-4f7a-8b2d-5e9c0a1b2c3d")


def call(name, status="ok", **arguments):
    return PathStep("tool", name, canonical_json(arguments), status, "")


def path(steps, end="answered", failures=0, trials=1):
    steps = [call(step) if isinstance(step, str) else step for step in steps]
    steps.append(PathStep("end", end, None, "ok", ""))
    numbered = [step._replace(span_id=str(number)) for number, step in enumerate(steps)]
    return Path(repr(steps), trials, failures, numbered)


def cause(baselines, *candidates):
    first = compare_paths(Variation(baselines), candidates).divergence
    return first and cause_text(first)


@pytest.mark.parametrize(
    ("baseline", "candidate", "words"),
    [
        ("ab", "axb", "`x` added"),
        ("ab", "b", "`a` left out"),
        ("ab", "xb", "`x` in place of `a`"),
        ("ab", "abbb", "`b` repeated"),
        ("ab", "ba", "`b` at another point"),
        ([call("a", id=1, n=2)], [call("a", id=2, n=2)], "`a` with another `id`"),
        ([call("a")], [call("a", n=None)], "`a` with another `n`"),
        ("a", [call("a", "error"), "a"], "`a` fails and is retried"),
        ("a", [call("a", "blocked")], "`a` ends `blocked` in place of `ok`"),
        ("a", [call("a")._replace(detail=None)], None),
    ],
)
def test_the_first_divergence_is_put_in_words(baseline, candidate, words):
    assert cause([path(baseline)], path(candidate)) == words


def test_steps_that_a_crash_cut_off_are_not_its_cause():
    crash = "terminal state `error` in place of terminal state `answered`"
    assert cause([path("abc")], path("a", end="error")) == crash
    assert cause([path("abc")], path("ax", end="error")) == "`x` in place of `b`"


@pytest.mark.parametrize(
    ("baselines", "candidate", "words"),
    [
        (["ab", "axb"], "axb", None),
        (["abc", "axbc", "abyc"], "axbyc", None),
        (["ab", "axb"], "axbz", "`z` added"),
        (["a", "aa"], "aaa", "`a` repeated"),
        (["abcd", "bacd", "abdc"], "badc", None),
        (["abc", "abcx"], "bac", "`b` at another point"),
    ],
)
def test_what_the_baselines_own_trials_show_is_left_out(baselines, candidate, words):
    assert cause(list(map(path, baselines)), path(candidate)) == words


def test_an_argument_is_free_only_if_no_two_of_the_best_trials_agree_on_it():
    def search(query, limit=5, **options):
        return path([call("search", query=query, limit=limit)], **options)

    changed = "`search` with another `query`"
    assert cause([search("a"), search("b")], search("c")) is None
    assert cause([search("a"), search("b")], search("c", 9)) == "`search` with another `limit`"
    assert cause([search("a", trials=2), search("b")], search("c")) == changed
    assert cause([search("a"), search("b", failures=1)], search("c")) == changed


def test_the_worst_candidate_trial_is_set_against_the_best_baseline_trial():
    baselines = [path("a"), path("", failures=1)]
    assert cause(baselines, path("ay"), path("x", failures=2)) == "`x` in place of `a`"


paths = st.builds(
    path,
    st.lists(
        st.builds(
            call, st.sampled_from("abc"), st.sampled_from(["ok", "error"]), n=st.integers(0, 2)
        ),
        max_size=8,
    ),
    st.sampled_from(["answered", "error"]),
)


@given(paths, paths)
def test_an_alignment_keeps_both_paths_and_finds_a_difference_if_there_is_one(old, new):
    aligned = compare_paths(Variation([old]), [new])
    assert [line.baseline for line in aligned.steps if line.baseline] == old.steps
    assert [line.candidate for line in aligned.steps if line.candidate] == new.steps
    assert (aligned.divergence is None) == (old.steps == new.steps)
    assert all(difference_text(line) for line in aligned.steps if line.is_new)


@given(st.lists(paths, min_size=1, max_size=4))
def test_a_version_never_differs_from_itself(trials):
    assert cause(trials, *trials) is None


def test_one_change_in_a_thousand_steps_is_one_line():
    steps = [call("read", page=page) for page in range(1000)]
    aligned = compare_paths(Variation([path(steps)]), [path([*steps[:700], "x", *steps[700:]])])
    assert [line.candidate.span_id for line in aligned.steps if line.is_new] == ["700"]


def masked(arguments, question=None):
    query = f"select {without_noise('a', 'q')} from (select ? as a, ?::varchar as q)"
    [(text,)] = duckdb.execute(query, [canonical_json(arguments), question]).fetchall()
    return json.loads(text)


@pytest.mark.parametrize(
    ("name", "first", "second", "is_noise"),
    [
        ("request_id", "a1", 'b"2', True),
        ("Idempotency-Key", "a1", "b2", True),
        ("timestamp", 1796115600.5, 1796115999, True),
        ("ref", *UUIDS, True),
        ("time", 1796115600, 1796115999123, True),
        ("time", 9, 10, False),
        ("to", "[email:0123456789abcdef]", "[email:fedcba9876543210]", False),
        ("note", f"see {UUIDS[0]}", f"see {UUIDS[1]}", True),
        ("at", "2026-12-01T09:00:00Z", "2026-12-02T10:00:00.123+01:00", True),
        ("order", "A17", "A18", False),
        ("order_id", *UUIDS, False),
        ("orderIds", [UUIDS[0]], [UUIDS[1]], False),
        ("start_time", "2026-12-01T09:00:00Z", "2026-12-01T10:00:00Z", False),
        ("day", "2026-12-01", "2026-12-02", False),
        ("number", 10**31, 10**31 + 1, False),
        ("script", "run_backup_daily", "run_backup_weekly", False),
    ],
)
def test_generated_values_are_noise_and_chosen_ones_are_not(name, first, second, is_noise):
    assert (masked({"a": {name: first}}) == masked({"a": {name: second}})) == is_noise


def test_an_id_that_the_user_gave_is_not_generated():
    assert masked({"ref": UUIDS[0]}, f"Where is {UUIDS[0]}?") == {"ref": UUIDS[0]}

"""Which sittings of one name pool, on runs written by hand."""

import json
import random

import numpy as np
import pytest
from scipy.stats import binom, hypergeom

from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.stats.trials import later_trials_p
from evalhouse.analyse.versions.code import other_code
from evalhouse.analyse.versions.declines import Series, last_decline
from evalhouse.analyse.versions.prompts import read_prompt
from evalhouse.analyse.versions.sittings import Run, sittings

DAY = 86_400
RULES = "You are the support agent of Acme. Look orders up. Ask before refunding over $50."
WORDS = ["parcel", "refund", "late", "box", "courier", "label", "return", "stock", "fee", "gift"]
SUCCESS = Metric("outcome.success", (0.0, 1.0))


def run(task, *, trial=None, seconds=0, file="a", model=None, version=None, prompt=None, **groups):
    return Run(0, f"t{task}", trial, seconds, file, model, version, prompt, **groups)


def sizes(runs):
    return [len(each) for each in sittings(runs)]


def test_trials_shards_and_a_file_for_each_run_are_one_sitting():
    assert sizes([run(n // 3, seconds=n) for n in range(60)]) == [60]
    assert sizes([run(n % 20, trial=str(n // 20), seconds=n) for n in range(60)]) == [60]
    assert sizes([run(n // 3, file=str(n)) for n in range(60)]) == [60]
    assert sizes([run(n, file=str(n // 20), seconds=n // 20 * DAY) for n in range(60)]) == [60]


@pytest.mark.parametrize(
    "second", [{"seconds": DAY}, {"file": "b"}, {"version": "p2"}, {"trial": "0"}]
)
def test_a_pause_a_file_a_change_or_a_repeated_trial_starts_a_sitting(second):
    again = [run(task, **{"trial": "1"} | second) for task in range(20)]
    assert sizes([run(task, trial="0") for task in range(20)] + again) == [20, 20]


def replaced(make, nights=3, tasks=20):
    """The nights that do not pool with the last. `make(night, task)` gives a run's settings."""
    runs = [[run(task, **make(night, task)) for task in range(tasks)] for night in range(nights)]
    found = other_code(runs, lambda texts: list(map(read_prompt, texts)))
    return {night: difference.reason for night, difference in found.items()}


def passage(*seed):
    return " ".join(random.Random(str(seed)).choices(WORDS, k=30))


@pytest.mark.parametrize(
    "prompt",
    [
        lambda n, t: f"{RULES} Today is 2026-12-0{n + 1}T02:00:00Z.",
        lambda n, t: f"It is {['Monday, 30 November', 'Tuesday, 1 December'][n > 1]}. {RULES}",
        lambda n, t: f"{RULES} Date: Dec {n + 1}, 2026. 今天是2026年12月{n + 1}日",
        lambda n, t: f"{RULES} You are helping {['Ann Lee', 'Bo', 'Cy de'][n].title()} today.",
        lambda n, t: f"{RULES}\nUser: user{n}{t}@example.com, session 7f3a{n}-{t}",
        lambda n, t: f"{RULES} Use this: {passage(n, t)}",
        lambda n, t: f"{passage(n, t % 4)}. {RULES}",
        lambda n, t: f"<context>{passage(n)}</context> {RULES}",
        lambda n, t: f"{RULES}\n\nRetrieved documents:\n{passage(n)}",
        lambda n, t: RULES.replace(" ", " " * (n + 1)),
    ],
)
def test_a_template_that_is_filled_in_differently_pools(prompt):
    assert replaced(lambda night, task: {"prompt": prompt(night, task)}) == {}


@pytest.mark.parametrize(
    "new",
    [
        f"{RULES} Be brief.",
        RULES.replace(" Look orders up.", ""),
        RULES.replace("$50", "$500"),
        RULES.replace("Ask before", "Never ask before"),
    ],
)
def test_a_rewritten_prompt_shows_through_what_is_filled_in(new):
    def make(night, task):
        return {"prompt": f"{new if night == 2 else RULES} On 2026-12-0{night}, {passage(task)}"}

    assert replaced(make) == dict.fromkeys([0, 1], "the system prompt changed")


def test_a_rewritten_prompt_of_one_role_shows():
    def make(night, task):
        return {"prompt": RULES if task > 4 else f"You are the clerk. {'Be brief.' * night}"}

    assert list(replaced(make, nights=2)) == [0]


def test_another_model_is_named_and_a_change_taken_back_pools_again():
    found = replaced(lambda night, task: {"model": "aba"[night]})
    assert found == {1: "the model changed from b to a"}


def test_a_router_pools_unless_one_of_its_models_is_swapped():
    draw = random.Random(0)
    for tasks in (5, 20, 100):
        assert not replaced(lambda *_: {"model": draw.choice("aab")}, nights=30, tasks=tasks)
    assert not replaced(lambda night, task: {"model": "b" if night == 2 and task < 9 else "a"})
    swapped = replaced(lambda night, task: {"model": "small" if task % 2 else "aab"[night]})
    assert sorted(swapped) == [0, 1]


def test_text_that_all_of_a_nights_tasks_share_may_have_been_retrieved():
    found = replaced(lambda night, _: {"prompt": f"{RULES} Use this: {passage(night)}"})
    assert [each.endswith("may be retrieved text") for each in found.values()] == [True, True]


def test_an_entry_of_the_environment_marks_code_unless_it_is_new_every_night():
    def make(night, _):
        return {"environment": json.dumps({"host": f"h{night}", "policy": "aab"[night]})}

    assert replaced(make) == dict.fromkeys(
        [0, 1], "the environment entry policy changed from a to b"
    )
    assert not replaced(lambda night, _: {"environment": json.dumps({"host": f"h{night}"})})


def test_a_tool_that_only_some_nights_call_marks_no_code():
    assert not replaced(lambda night, _: {"tool_versions": json.dumps({f"tool{night}": "1"})})


def series(rows, metric=SUCCESS, cluster_size=1):
    values = np.array(rows, dtype=float)
    numbers, tasks = (each.ravel() for each in np.indices(values.shape))
    return Series(metric, values.ravel(), tasks, tasks // cluster_size, numbers)


def first_judged(*watched):
    decline = last_decline(watched, int(watched[0].sittings.max()) + 1)
    return decline.sitting if decline else 0


GOOD, BAD = [1] * 20, [0] * 10 + [1] * 10


def test_a_drop_starts_afresh_and_no_lucky_rerun_undoes_it():
    assert first_judged(series([GOOD] * 9 + [BAD])) == 9
    assert first_judged(series([GOOD] * 9 + [BAD] + [GOOD] * 3)) == 9
    assert first_judged(series([BAD, GOOD, GOOD])) == 0


def test_a_small_drop_shows_once_it_has_lasted():
    slip = [0, 0] + [1] * 18
    assert first_judged(series([GOOD] * 9 + [slip])) == 0
    assert first_judged(series([GOOD] * 9 + [slip] * 2)) == 9


def test_one_cluster_that_fails_is_one_piece_of_evidence():
    assert first_judged(series([GOOD, BAD], cluster_size=10)) == 0


def test_a_dearer_sitting_starts_afresh_unless_it_hides_a_failing_one():
    def costs(factor):
        return series([[1] * 20, [factor] * 20], Metric("cost_usd"))

    assert first_judged(costs(2), series([GOOD, GOOD])) == 1
    assert first_judged(costs(1.02), series([GOOD, GOOD])) == 0
    assert first_judged(costs(2), series([BAD, GOOD])) == 0


def test_harmless_repeats_are_rarely_split():
    draw = np.random.default_rng(0)
    splits = [first_judged(series(draw.random((6, 40)) < 0.7)) > 0 for _ in range(300)]
    assert np.mean(splits) < 0.03


def test_the_test_is_fishers_on_one_task_and_the_sign_test_on_single_trials():
    merits, one = np.array([1, 1, 1, 1, 0, 0, 0, 1, 0.0]), np.zeros(9, dtype=np.intp)
    p = later_trials_p(merits, np.arange(9) >= 5, tasks=one, units=one)
    assert p == pytest.approx(hypergeom.sf(2, 9, 4, 4))
    for down, up in ((9, 2), (560, 480)):
        merits = np.array([[1, 0]] * down + [[0, 1]] * up + [[1, 1]] * 5, dtype=float).ravel()
        tasks, is_later = np.divmod(np.arange(len(merits)), 2)
        p = later_trials_p(merits, is_later == 1, tasks=tasks, units=tasks)
        assert p == pytest.approx(binom.sf(down - 1, down + up, 0.5), rel=0.01)

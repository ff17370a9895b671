"""A baseline that crashed or skipped tasks lets no worse version through."""

import pytest

from evalhouse.analyse.gates.wording import reason_text
from tests.analyse.gates.building import CRASH, judge, tasks
from tests.analyse.gates.test_fixed_suite import FIXED

GOOD, BAD = [1] * 8, [0] * 8
OUTAGE = tasks((20, [1, 1, *[CRASH] * 6]), (30, GOOD))


def test_a_version_that_only_beats_an_outage_is_held():
    findings = judge(OUTAGE, tasks((40, GOOD), (10, BAD)), FIXED)
    assert findings.verdict == "review"
    assert "120 runs of the baseline crashed" in reason_text(findings.rows[0])


@pytest.mark.parametrize("baseline", [OUTAGE, tasks((20, [CRASH] * 8), (30, GOOD))])
def test_a_sound_version_passes_against_a_baseline_that_crashed(baseline):
    assert judge(baseline, tasks((50, GOOD)), FIXED).verdict == "pass"


def test_crashes_on_both_sides_hold_nothing():
    both = tasks((5, [CRASH] * 8), (45, GOOD))
    assert judge(both, both, FIXED).verdict == "pass"


@pytest.mark.parametrize(
    ("others", "verdict"), [((30, BAD), "review"), ((30, GOOD), "pass"), ((5, BAD), "pass")]
)
def test_many_tasks_that_the_baseline_never_ran_cannot_fail_unseen(others, verdict):
    assert judge(tasks((30, GOOD)), tasks((30, GOOD), others), FIXED).verdict == verdict

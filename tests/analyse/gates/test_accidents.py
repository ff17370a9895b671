"""No accident makes a bad version pass, and untidy delivery stops no good one."""

import pytest

from tests.support import accidents
from tests.support.project import Project

# A repeated night that is cut off in its first attempt, and a retired task whose failure was
# retried or rejected.
RARE = (81, 90, 193, 243, 558, 586, 614, 770)
DAMAGED = [accidents.damaged(seed) for seed in (*range(80), *RARE)]
SPARED = [accidents.damaged(seed, is_spared=True) for seed in range(20)]
UNTIDY = [accidents.untidy(seed) for seed in range(20)]


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    project, cases = Project(tmp_path_factory.mktemp("accidents")), DAMAGED + SPARED + UNTIDY
    accidents.build(project, cases)
    return accidents.verdicts(project, cases)


def test_without_an_accident_every_fault_blocks(verdicts):
    assert {fault for case in SPARED for fault in case.story} > set(accidents.FAULTS)
    assert [case.story for case in SPARED if verdicts[case.version] != "block"] == []


def test_a_damaged_version_never_passes(verdicts):
    assert {damage for case in DAMAGED for damage in case.story} > set(accidents.DAMAGES)
    assert [(c.version, c.story) for c in DAMAGED if verdicts[c.version] == "pass"] == []


def test_repeated_reordered_and_split_files_still_pass(verdicts):
    assert [(c.version, c.story) for c in UNTIDY if verdicts[c.version] != "pass"] == []

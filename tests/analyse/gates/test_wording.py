from evalhouse.analyse.gates.wording import reason_text
from tests.analyse.gates.building import judge, tasks


def test_a_limit_above_one_is_no_percentage():
    [row, *_] = judge(None, tasks((3, 1)), {"max": 10}, metric="outcome.paid").rows
    assert reason_text(row).startswith("1 on 3 tasks, against the maximum of 10.")

"""An erased turn is a missing one, even where no history shows it."""

from tests.pipeline.turns.test_any_arrival import CONFIG
from tests.support.conversations import SCRIPT, conversation
from tests.support.project import Project
from tests.support.traces import trace_id

UNPASSED = """
select conversation_id, list(distinct verdict)
from run_grades inner join agent_runs using (run_id)
where verdict != 'pass' and grader in ('only_after', 'needs_confirmation')
group by all
"""


def test_rules_on_order_abstain_after_an_erased_turn_and_not_before_it(tmp_path):
    project = Project(tmp_path, **CONFIG)
    middle, gone = (conversation(name, sends_history=False) for name in ("middle", "gone"))
    rash = conversation("rash", SCRIPT[::-1], sends_history=False)
    project.write("inbox/traces/first.jsonl", [*middle, *gone[:2], *rash])
    project.build_records()
    erased = map(trace_id, ("middle2", "gone1", "gone2", "rash2"))
    assert project.run("erase", *erased, "--yes").code == 0
    expected = {"middle": ["abstain"], "rash": ["fail"]}
    assert dict(project.rows(UNPASSED)) == expected

    project.write("inbox/traces/later.jsonl", gone[2:])
    for full_refresh in (False, True):
        project.build_records(full_refresh=full_refresh)
        assert dict(project.rows(UNPASSED)) == expected | {"gone": ["abstain"]}

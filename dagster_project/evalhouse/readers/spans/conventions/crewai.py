"""CrewAI, which calls each piece of a crew's work a task and gives it a random `task_id`."""

from evalhouse.core.records import Attributes
from evalhouse.readers.spans.conventions.convention import Convention

_MARKS = ("crew_id", "crew_key", "task_key", "task_expected_output", "agent_role")
_UUID_LENGTH = 36


def rename_own_task_id(attributes: Attributes) -> None:
    """Move CrewAI's id aside. It is new on every run, and names no task of the suite."""
    task_id = attributes.get("task_id")
    is_random = isinstance(task_id, str) and len(task_id) == _UUID_LENGTH
    if is_random and any(mark in attributes for mark in _MARKS):
        attributes["crewai.task_id"] = attributes.pop("task_id")


CONVENTION = Convention(fillers={_MARKS: lambda _, attributes: rename_own_task_id(attributes)})

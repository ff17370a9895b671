"""Checks on what the judge, the user's own extractor and topics did in this build."""

from collections.abc import Iterator

from evalhouse.analyse.notices.notice import Level, Notice
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted, number_text
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.judges.outcome import Limits, read_outcome

# An error can quote its conversation, so none is shown whose text has expired in this build.
_EXTRACTOR_ERRORS = """
select count(*), min((run_id, errors.error)) filter (coalesce(expired_fields, []) = [])
from scratch.main.extractor_errors as errors
left join agent_runs using (run_id)
"""


def judge_has_finished(db: Connection, workspace: Workspace) -> Iterator[Notice]:
    """The judge, if there is one, was asked all that its budget allows."""
    if not (workspace.config.judge and workspace.config.judge.model):
        return
    outcome = read_outcome(db)
    if outcome.calls:
        cost = "" if outcome.cost_usd is None else f", for ${number_text(outcome.cost_usd)}"
        failed = f" {outcome.failed_calls:,} brought no verdict." if outcome.failed_calls else ""
        made = f"Made {counted(outcome.calls, 'call')} to {outcome.model}{cost}.{failed}"
        yield Notice(made, level=Level.ACTIVITY)
    if outcome.stopped_by:
        yield Notice(
            f"Judging stopped early. {outcome.stopped_by}",
            "The other runs stay unjudged until the next night, or `evalhouse judge`.",
        )
    yield from judge_limits(outcome.limits)


def judge_limits(limits: Limits) -> Iterator[Notice]:
    """What a build's judging leaves out. A dry run says the same beforehand."""
    for sample in limits.samples:
        yield Notice(
            f"The budget covers {sample.sampled:,} of {counted(sample.runs, 'run')} for "
            f"{', '.join(sample.criteria)}, as a random sample of whole tasks.",
            "Judge again for more, or raise judge.max_calls or judge.max_cost_usd.",
            level=Level.NOTE,
        )
    if limits.unpaired_tasks:
        tasks = counted(limits.unpaired_tasks, "task")
        yield Notice(f"The budget leaves out the pairs of {tasks}.", level=Level.NOTE)
    if limits.lacks_pairs:
        yield Notice(
            "Nothing was judged pairwise: it needs suite runs of both baseline and candidate.",
            level=Level.NOTE,
        )
    if limits.own_model:
        yield Notice(
            f"The judge's model, {limits.own_model}, is the agent's own.",
            "Models favour their own answers, so prefer another.",
        )


def extractor_works(db: Connection, workspace: Workspace) -> Iterator[Notice]:
    """The user's feedback extractor, if there is one, raised no error."""
    if extractor := workspace.config.feedback.extractor:
        [(count, example)] = db.execute(_EXTRACTOR_ERRORS).fetchall()
        if count:
            yield Notice(
                f"The extractor {extractor.function} failed on {counted(count, 'conversation')}.",
                "They keep the built-in signals only. Fix it and build again.",
                examples=("In that of run {}: {}".format(*example),) if example else (),
            )


def topics_are_found(db: Connection, workspace: Workspace) -> Iterator[Notice]:
    """There are topics, if the config asks for them."""
    if (topics := workspace.config.topics) and not db.execute("from topics limit 1").fetchall():
        yield Notice(
            "There are no topics yet.",
            f"They need the requests of {topics.fewest_requests(is_first=True):,} conversations in "
            "production.",
            level=Level.NOTE,
        )

"""One build's judging, and an estimate of it that sends and stores nothing."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted, number_text
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.judges.budget import Budget
from evalhouse.enrich.judges.calls import Call, Reply
from evalhouse.enrich.judges.panel import Panel, bare_model, load_panel
from evalhouse.enrich.judges.rendering import render
from evalhouse.enrich.judges.schedule import RENDERED_AT_ONCE, Schedule
from evalhouse.enrich.judges.selection import Selection, changed_subjects, compared_versions
from evalhouse.enrich.judges.store import Request, Store
from evalhouse.enrich.judges.versions import declare_versions
from evalhouse.ingest.redaction import redactor_of


@dataclass
class Estimate:
    """The calls that the next build would make. The costs are None without a price."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    most_cost_usd: float | None = None
    notes: list[str] = field(default_factory=list)


def judge_runs(db: Connection, workspace: Workspace) -> list[str]:
    """Call the configured judge, if any, within the budget. Returns what the user should know."""
    panel = load_panel(workspace)
    notes = _call_judge(db, workspace, panel) if panel else []
    versions = [duty.question.version for duty in panel.duties] if panel else []
    declare_versions(db, workspace.config, versions)
    return notes


def estimate(db: Connection, workspace: Workspace, panel: Panel) -> Estimate:
    budget, found, most = Budget(panel.judge, panel.price), Estimate(), 0.0

    def pretend(_: Sequence[Request], calls: Sequence[Call], __: Collection[str]) -> None:
        nonlocal most
        for call in calls:
            tokens = budget.usual_tokens(call)
            budget.settle(call, Reply(input_tokens=tokens[0], output_tokens=tokens[1]))
            found.input_tokens += tokens[0]
            found.output_tokens += tokens[1]
            most += budget.most(call)

    schedule = Schedule(db, Store(db, panel.judge, redactor_of(workspace)), budget, pretend)
    sizes = [each.sample() for each in schedule.run(workspace.config, panel)]
    found.calls, found.notes = budget.calls, [*_notes(db, workspace, panel, sizes, schedule)]
    if panel.price:
        cap = panel.judge.max_cost_usd
        found.cost_usd, found.most_cost_usd = budget.spent, most if cap is None else min(most, cap)
    return found


def _call_judge(db: Connection, workspace: Workspace, panel: Panel) -> list[str]:
    from evalhouse.enrich.judges.sending import Sender  # The openai client is slow to import.

    store, budget = Store(db, panel.judge, redactor_of(workspace)), Budget(panel.judge, panel.price)
    _withdraw_outdated(db, panel, store)
    with closing(Sender(panel.judge, budget, store)) as sender:

        def send(
            requests: Sequence[Request], calls: Sequence[Call], failed: Collection[str]
        ) -> None:
            store.add_requests(requests, sending=[call.key for call in calls])
            sender.send(calls, failed)

        schedule = Schedule(db, store, budget, send)
        sizes = [_settle_sample(each) for each in schedule.run(workspace.config, panel)]
    cost = f", for ${number_text(budget.spent)}" if panel.price else ""
    notes = []
    if calls := sender.answered + sender.failed:
        failed = f" {sender.failed:,} brought no verdict." if sender.failed else ""
        notes.append(f"Made {counted(calls, 'call')} to {panel.judge.model}{cost}.{failed}")
    if sender.stopped_by:
        cause = redactor_of(workspace).text(sender.stopped_by)
        notes.append(
            f"Judging stopped early. {cause} The other runs "
            "stay unjudged until the next night, or `evalhouse judge`."
        )
    return [*notes, *_notes(db, workspace, panel, sizes, schedule)]


def _withdraw_outdated(db: Connection, panel: Panel, store: Store) -> None:
    """A verdict on what a run used to be must go, whether or not the budget buys a new one."""
    for question in panel.questions:
        subjects = changed_subjects(db, question.version)
        for start in range(0, len(subjects), RENDERED_AT_ONCE):
            chunk = subjects[start : start + RENDERED_AT_ONCE]
            store.add_requests([*render(db, question, chunk).values()])


def _settle_sample(selection: Selection) -> tuple[int, int]:
    sizes = selection.sample()
    selection.store_sample()
    return sizes


def _notes(
    db: Connection,
    workspace: Workspace,
    panel: Panel,
    sizes: Sequence[tuple[int, int]],
    schedule: Schedule,
) -> Iterator[str]:
    judge = panel.judge
    remedy = "Judge again for more, or raise judge.max_calls or judge.max_cost_usd."
    for duty, (sampled, runs) in zip(panel.duties, sizes, strict=True):
        if sampled < runs:
            yield (
                f"The budget covers {sampled:,} of {counted(runs, 'run')} for "
                f"{', '.join(duty.question.criteria)}, as a random sample of whole tasks. {remedy}"
            )
    if schedule.unpaired_tasks:
        yield f"The budget leaves out the pairs of {counted(schedule.unpaired_tasks, 'task')}."
    if panel.comparing and not compared_versions(db, workspace.config, judge):
        yield "Nothing was judged pairwise: it needs suite runs of both baseline and candidate."
    models = db.execute("select distinct model_name from trace_spans where model_name is not null")
    names = [
        *models.fetchall(),
        *db.execute("select distinct model_name from agent_runs").fetchall(),
    ]
    if bare_model(judge.model or "") in {bare_model(name) for (name,) in names if name}:
        yield (
            f"Warning: the judge's model, {judge.model}, is the agent's own. Models favour their "
            "own answers, so prefer another."
        )

"""One build's judging, and an estimate of it that sends and stores nothing."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from evalhouse.core.config import Config
from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.judges.budget import Budget, left_for_verdicts
from evalhouse.enrich.judges.outcome import Limits, Outcome, Sample, write_outcome
from evalhouse.enrich.judges.panel import Panel, bare_model, load_panel
from evalhouse.enrich.judges.questions import Call
from evalhouse.enrich.judges.rendering import render
from evalhouse.enrich.judges.schedule import RENDERED_AT_ONCE, Schedule
from evalhouse.enrich.judges.selection import BaselineOf, changed_subjects
from evalhouse.enrich.judges.store import Request, Store
from evalhouse.enrich.judges.verdicts import Reply
from evalhouse.enrich.judges.versions import declare_versions
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.redaction.redactor import Redactor


@dataclass
class Estimate:
    """The calls that the next build would make. The costs are None without a price."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    most_cost_usd: float | None = None
    limits: Limits = field(default_factory=Limits)


def judge_runs(db: Connection, workspace: Workspace, baseline_of: BaselineOf) -> None:
    """Call the configured judge, if any, within the budget."""
    if panel := load_panel(workspace):
        redactor = redactor_of(workspace)
        write_outcome(db, _call_judge(db, workspace.config, redactor, panel, baseline_of))
    versions = [duty.question.version for duty in panel.duties] if panel else []
    declare_versions(db, workspace.config, versions)


def estimate(
    db: Connection, workspace: Workspace, panel: Panel, baseline_of: BaselineOf
) -> Estimate:
    budget, found, most = Budget(left_for_verdicts(panel.judge), panel.price), Estimate(), 0.0

    def pretend(_: Sequence[Request], calls: Sequence[Call], __: Collection[str]) -> None:
        nonlocal most
        for call in calls:
            tokens = budget.usual_tokens(call)
            budget.settle(call, Reply(input_tokens=tokens[0], output_tokens=tokens[1]))
            found.input_tokens += tokens[0]
            found.output_tokens += tokens[1]
            most += budget.most(call)

    schedule = Schedule(db, Store(db, panel.judge, redactor_of(workspace)), budget, pretend)
    sizes = [each.sample() for each in schedule.run(workspace.config, panel, baseline_of)]
    found.calls, found.limits = budget.calls, _limits(db, panel, sizes, schedule)
    if panel.price:
        cap = panel.judge.max_cost_usd
        found.cost_usd, found.most_cost_usd = budget.spent, most if cap is None else min(most, cap)
    return found


def _call_judge(
    db: Connection, config: Config, redactor: Redactor, panel: Panel, baseline_of: BaselineOf
) -> Outcome:
    from evalhouse.enrich.judges.sending import Sender  # The openai client is slow to import.

    store, budget = (
        Store(db, panel.judge, redactor),
        Budget(left_for_verdicts(panel.judge), panel.price),
    )
    _withdraw_outdated(db, panel, store)
    with closing(Sender(panel.judge, budget, store)) as sender:
        schedule = Schedule(db, store, budget, sender.dispatch)
        sizes = [each.store_sample() for each in schedule.run(config, panel, baseline_of)]
    return Outcome(
        model=panel.judge.model,
        calls=sender.answered + sender.failed,
        failed_calls=sender.failed,
        cost_usd=budget.spent if panel.price else None,
        stopped_by=sender.stopped_by and redactor.text(sender.stopped_by),
        limits=_limits(db, panel, sizes, schedule),
    )


def _withdraw_outdated(db: Connection, panel: Panel, store: Store) -> None:
    """Withdraw the verdicts on runs that have changed, even if the budget buys no new ones."""
    for question in panel.questions:
        subjects = changed_subjects(db, question.version)
        for start in range(0, len(subjects), RENDERED_AT_ONCE):
            chunk = subjects[start : start + RENDERED_AT_ONCE]
            store.add_requests([*render(db, question, chunk).values()])


def _limits(
    db: Connection,
    panel: Panel,
    sizes: Sequence[tuple[int, int]],
    schedule: Schedule,
) -> Limits:
    model = panel.judge.model
    names = db.execute("select model_name from trace_spans union select model_name from agent_runs")
    agent_models = {bare_model(name) for (name,) in names.fetchall() if name}
    return Limits(
        samples=tuple(
            Sample(tuple(duty.question.criteria), sampled, runs)
            for duty, (sampled, runs) in zip(panel.duties, sizes, strict=True)
            if sampled < runs
        ),
        unpaired_tasks=schedule.unpaired_tasks,
        lacks_pairs=bool(panel.comparing and not schedule.has_pairs),
        own_model=model if bare_model(model or "") in agent_models else None,
    )

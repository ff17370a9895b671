"""The steps of a build, in order. `outcomes.py` runs them, and Dagster shows each as assets."""

import sys
from collections.abc import Callable, Collection, Container, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from evalhouse.analyse.agreement import write_agreement
from evalhouse.analyse.calibration import tables as calibration_tables
from evalhouse.analyse.catalog import stored_catalog
from evalhouse.analyse.deltas.update import update_analysis
from evalhouse.analyse.diffs.nightly import update_diffs
from evalhouse.analyse.failures.nightly import update_failure_modes
from evalhouse.analyse.failures.traits import FAILED_IN_BATCH
from evalhouse.analyse.gates.baseline import recorded_baseline
from evalhouse.analyse.gates.nightly import compared_pairs, release_tables
from evalhouse.analyse.incidents.nightly import update_incidents
from evalhouse.analyse.notices.checks import write_notices
from evalhouse.analyse.sampling import tables as sampling_tables
from evalhouse.analyse.sampling.rounds import draw_round
from evalhouse.analyse.versions.replaced import update_replaced_runs
from evalhouse.core.progress import tracking
from evalhouse.core.storage.connections import open_working
from evalhouse.core.storage.tables import replace_table
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.judges.defects import update_defects
from evalhouse.enrich.judges.judging import judge_runs
from evalhouse.enrich.topics.assignment import assign_topics
from evalhouse.enrich.topics.naming import write_topics
from evalhouse.ingest.digests import settle_digests
from evalhouse.ingest.schemas import RECORD_TABLES
from evalhouse.pipeline import deriving
from evalhouse.pipeline.dbt import build_models, nodes_in, raise_on_failure
from evalhouse.pipeline.load import load_inputs
from evalhouse.pipeline.own.building import build_metrics, publish_models
from evalhouse.pipeline.publish import publish
from evalhouse.pipeline.removal import purge
from evalhouse.pipeline.removal.expiry import expire_text
from evalhouse.pipeline.removal.identifiers import private_cohorts
from evalhouse.pipeline.removal.names import forget_lost_names
from evalhouse.pipeline.settings import prepare_build
from evalhouse.pipeline.state import Versions
from evalhouse.pipeline.step_store import step_store
from evalhouse.present.report import markdown
from evalhouse.present.report.contents import contents_of
from evalhouse.present.report.folder import remove_reports, report_path, write_report
from evalhouse.present.report.page import render_page


@dataclass(frozen=True)
class Done:
    """What a step tells an operator: facts about all its work, and about single tables.

    Dagster keeps these for good, so they never hold what a run said or did.
    """

    facts: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class PythonStep:
    """A step in Python. The docstring of `run` describes it to operators.

    Attributes:
        makes: The raw or published tables that it writes. A step with none goes by its name.
        reads: The tables and steps that it needs, for the lineage.
    """

    name: str
    group: str
    run: Callable[[Workspace], Done]
    makes: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()


@dataclass(frozen=True)
class DbtStep:
    """The models and tests under some folders of dbt/models/. dbt knows what they make and read."""

    name: str
    folders: Container[str]
    derive: Callable[[Workspace, Collection[str], Callable[[], None]], list[Any]] = build_models

    def results(self, workspace: Workspace) -> list[Any]:
        """Run them, and return dbt's result for each, failures included."""
        nodes = nodes_in(workspace, self.folders)
        with tracking(f"Deriving {self.name.removeprefix('dbt_')}", len(nodes)) as advance:
            return self.derive(workspace, nodes, lambda: advance(1))

    def run(self, workspace: Workspace) -> None:
        raise_on_failure(self.results(workspace))


def _load(workspace: Workspace) -> Done:
    """Every record of every input, redacted. One step, since a trace file can hold labels too."""
    load = load_inputs(workspace)
    tables = {f"raw/{name}": {"new_records": count} for name, count in load.new_records.items()}
    tables["raw/files"] = {"new_records": load.file_count, "rejections": load.rejection_count}
    return Done(tables=tables)


def _prepare(workspace: Workspace) -> Done:
    """evalhouse.yml as tables, and how much of the warehouse this build derives again."""
    return Done({"derives": prepare_build(workspace)})


def _assign_topics(workspace: Workspace) -> Done:
    """The topic of each run that has none yet, as the cohort `topic`."""
    with open_working(workspace) as db:
        return Done({"runs_placed": assign_topics(db, workspace)})


def _judge(workspace: Workspace) -> Done:
    """One stored reply per call to the configured judge. A judge that is down fails nothing."""
    with open_working(workspace) as db:
        judge_runs(db, workspace, partial(recorded_baseline, db, workspace))
    return Done()


def _extract_signals(workspace: Workspace) -> Done:
    """The feedback in the conversations of changed runs, and the rules that say which is bad."""
    return Done({"signals_found": deriving.extract_feedback(workspace)})


def _grade(workspace: Workspace) -> Done:
    """The contract of each changed run, and what the graders in Python found in it."""
    return Done({"contracts": deriving.run_python_graders(workspace)})


def _expire(workspace: Workspace) -> Done:
    """Removes text that is past its age, and takes erased and expired names out of decisions."""
    cleared = expire_text(workspace)
    forget_lost_names(workspace)
    return Done({"rows_cleared": cleared})


def _measure(workspace: Workspace) -> Done:
    """Loads tables/, and adds to `run_metrics` what the models in models/metrics/ give."""
    build_metrics(workspace)
    return Done()


def _replace(workspace: Workspace) -> Done:
    """The suite runs that no longer count, because their version ran again with other code."""
    with open_working(workspace) as db:
        stored_catalog(db, workspace.config.release)
        rows = update_replaced_runs(db, workspace.config.release)
    return Done(tables={"replaced_runs": {"rows": rows}})


def _estimate(workspace: Workspace) -> Done:
    """Each metric by version and cohort, and its change between versions, with intervals."""
    release = workspace.config.release
    with open_working(workspace) as db:
        work = update_analysis(db, compared_pairs(db, release), release)
        tables = {name: vars(each) for name, each in work.items()}
        tables["paired_deltas"] |= _drawn(lambda: markdown.of_deltas(db, workspace))
    return Done(tables=tables)


def _diff(workspace: Workspace) -> Done:
    """For each pair of versions and task: what got worse, and where the paths first diverge."""
    release = workspace.config.release
    with open_working(workspace) as db:
        compared = update_diffs(db, compared_pairs(db, release), release)
        rows = {name: {"rows": len(db.table(name))} for name in ("compared_tasks", "trace_diffs")}
    return Done({"tasks_compared": compared}, rows)


def _sample(workspace: Workspace) -> Done:
    """The runs drawn for people to review, and all that they were drawn from."""
    with open_working(workspace) as db:
        drawn = draw_round(db, workspace.config)
        sampling_tables.write_tables(db)
    return Done({"drawn": drawn})


def _calibrate(workspace: Workspace) -> Done:
    """How far each judge agrees with people, its drift, and rates corrected for its errors."""
    with open_working(workspace) as db:
        counts = calibration_tables.write_tables(db, workspace.config)
    return Done(tables={name: {"rows": count} for name, count in counts.items()})


def _compare_reviewers(workspace: Workspace) -> Done:
    """How far the people who label runs agree, and the runs on which they do not."""
    with open_working(workspace) as db:
        return Done({"disagreements": write_agreement(db)})


def _decide(workspace: Workspace) -> Done:
    """Each gate's verdict on each pair of versions, and every decision made so far."""
    with open_working(workspace) as db:
        made, judged = release_tables(db, workspace)
        for name, rows in made.items():
            replace_table(db, name, rows)
        settle_digests(db, workspace)
        tables = {name: {"rows": rows.num_rows} for name, rows in made.items()}
        tables["release_scorecard"] |= _drawn(lambda: markdown.of_scorecard(db, workspace))
    return Done({"pairs_judged": judged}, tables)


def _watch(workspace: Workspace) -> Done:
    """The lasting changes for the worse in production, from a test of each closed day."""
    basis, private = Versions.of(workspace).grades, private_cohorts(workspace.config)
    with open_working(workspace) as db:
        return Done(update_incidents(db, workspace, basis=basis, private=private))


def _name_topics(workspace: Workspace) -> Done:
    """Each topic's name, from the requests that have not expired, and its runs and tasks."""
    is_purge, is_erasure = purge.is_pending(workspace), bool(purge.requested_hashes(workspace))
    with open_working(workspace) as db:
        return Done({"rows": write_topics(db, workspace, is_purge=is_purge, is_erasure=is_erasure)})


def _find_defects(workspace: Workspace) -> Done:
    """What the configured judge says went wrong in a sample of the failed runs."""
    with open_working(workspace) as db:
        return Done({"rows": update_defects(db, workspace, FAILED_IN_BATCH)})


def _group_failures(workspace: Workspace) -> Done:
    """The failed runs, grouped by what they share and successful runs lack."""
    with open_working(workspace) as db, step_store(workspace).batch_shown(db):
        return Done(update_failure_modes(db))


def _notice(workspace: Workspace) -> Done:
    """What this build has to say: rejected files, stale input, what the judge left out."""
    with open_working(workspace) as db:
        return Done({"rows": len(write_notices(db, workspace))})


def _model(workspace: Workspace) -> Done:
    """The team's own tables and models. One that is broken is left out, and fails nothing."""
    parts = publish_models(workspace)
    if any(each.problem for each in parts):  # some have run only now
        _notice(workspace)
    return Done(tables={each.key: {} for each in parts if each.is_built})


def _publish(workspace: Workspace) -> Done:
    """warehouse.duckdb, swapped in by a rename, with one row about this build in `build_info`."""
    remove_reports(workspace.reports)  # so that none outlives the warehouse that it describes
    return Done({"bytes": publish(workspace)})


def _report(workspace: Workspace) -> Done:
    """reports/scorecard.html: the newest version against its baseline."""
    path = report_path(workspace.scorecard)

    def write() -> markdown.Parts:
        contents = contents_of(workspace)
        write_report(path, render_page(contents))
        return markdown.of_report(contents) if contents else {}

    return Done({"path": path, **_drawn(write)})


def _drawn(draw: Callable[[], markdown.Parts]) -> dict[str, Any]:
    """What `draw` gives, as facts. A fault in drawing must not cost the night's data."""
    try:
        return {"page": draw()}
    except Exception as error:
        kind = type(error).__name__  # its message could quote a trace
        problem = f"The scorecard could not be drawn ({kind}). `evalhouse report` says why."
        print(problem, file=sys.stderr)
        return {"problem": problem}


OWN_MODELS = "own_models"
"""The last step that can add a notice."""
_RAW = ("files", *(each.name for each in RECORD_TABLES))
_STEPS_OF_RUNS = ("agent_runs", "trace_spans", "tool_calls", "conversation_messages")
_RECORDS = ("eval_records", "run_metrics", "run_cohorts", "judge_versions", "own_metrics")
_VERDICTS = ("human_labels", "llm_judge_results")

STEPS: tuple[PythonStep | DbtStep, ...] = (
    PythonStep("raw_tables", "ingest", _load, makes=tuple(f"raw/{name}" for name in _RAW)),
    PythonStep("settings", "ingest", _prepare, reads=("raw/files",)),
    DbtStep("dbt_runs", deriving.RUN_FOLDERS, deriving.derive_runs),
    PythonStep("run_topics", "enrich", _assign_topics, reads=("agent_runs", "run_cohorts")),
    PythonStep("judge_calls", "enrich", _judge, reads=(*_STEPS_OF_RUNS, "tasks")),
    PythonStep(
        "extracted_signals", "enrich", _extract_signals, reads=(*_STEPS_OF_RUNS, "judge_calls")
    ),
    PythonStep(
        "python_graders",
        "grades",
        _grade,
        reads=(*_STEPS_OF_RUNS, "tasks", "run_cohorts", "run_topics", "extracted_signals"),
    ),
    DbtStep("dbt_records", deriving.RECORD_FOLDERS, deriving.derive_records),
    PythonStep(
        "expired_text",
        "privacy",
        _expire,
        reads=("eval_records", "run_grades", "user_feedback_signals", "pairwise_verdicts"),
    ),
    PythonStep("own_metrics", "own", _measure, reads=("run_metrics", "expired_text")),
    PythonStep(
        "replaced_runs",
        "analysis",
        _replace,
        makes=("replaced_runs", "metric_catalog"),
        reads=(*_RECORDS, "conversation_messages", "tasks"),
    ),
    PythonStep(
        "review_draws",
        "analysis",
        _sample,
        makes=("review_population", "review_rounds"),
        reads=(*_RECORDS, *_VERDICTS, "tool_calls"),
    ),
    DbtStep("dbt_review", deriving.REVIEW_FOLDERS),
    PythonStep(
        "judge_calibration",
        "analysis",
        _calibrate,
        makes=(
            *("judge_calibration", "judge_disagreements", "judge_drift", "judge_samples"),
            *("corrected_rates", "corrected_deltas", "pairwise_results"),
        ),
        reads=(
            *_RECORDS,
            *_VERDICTS,
            "judge_label_pairs",
            "pairwise_verdicts",
            "review_queue",
            "replaced_runs",
        ),
    ),
    PythonStep(
        "reviewer_agreement",
        "analysis",
        _compare_reviewers,
        makes=("reviewer_agreement", "reviewer_pairs", "label_disagreements"),
        reads=("human_labels", "agent_runs", "expired_text"),
    ),
    PythonStep(
        "release",
        "release",
        _decide,
        makes=("release_scorecard", "release_decisions", "stored_scorecards"),
        reads=(
            *_RECORDS,
            "run_grades",
            "judge_calibration",
            "rejected_records",
            "loaded_files",
            "replaced_runs",
        ),
    ),
    # After the verdicts, which decide each version's baseline.
    PythonStep(
        "statistics",
        "analysis",
        _estimate,
        makes=("eval_aggregates", "paired_deltas", "production_summaries"),
        reads=(*_RECORDS, "release_scorecard"),
    ),
    PythonStep(
        "trace_diffs",
        "analysis",
        _diff,
        makes=("compared_tasks", "trace_diffs"),
        reads=(*_RECORDS, *_STEPS_OF_RUNS, "tasks", "release_scorecard"),
    ),
    PythonStep(
        "incidents",
        "analysis",
        _watch,
        makes=("incidents",),
        reads=(*_RECORDS, "tool_calls", "user_feedback_signals", "metric_catalog"),
    ),
    PythonStep("topics", "analysis", _name_topics, makes=("topics",), reads=(*_RECORDS, "tasks")),
    PythonStep(
        "run_defects",
        "analysis",
        _find_defects,
        makes=("run_defects",),
        reads=(*_RECORDS, *_STEPS_OF_RUNS, "judge_calls"),
    ),
    PythonStep(
        "failure_modes",
        "analysis",
        _group_failures,
        makes=("failure_modes", "failure_mode_runs"),
        reads=(
            *_RECORDS,
            *_STEPS_OF_RUNS,
            "trace_events",
            "run_grades",
            "replaced_runs",
            "run_defects",
        ),
    ),
    PythonStep(
        "notices",
        "health",
        _notice,
        makes=("notices",),
        reads=("rejected_records", "input_loads", "unmatched_records", "incidents", "topics"),
    ),
    DbtStep("dbt_other_models", deriving.OtherFolders()),
    PythonStep(OWN_MODELS, "own", _model, reads=("notices", "own_metrics")),
    PythonStep("warehouse", "publish", _publish, makes=("warehouse", "build_info")),
    PythonStep("report", "publish", _report, reads=("warehouse",)),
)


def steps_of(workspace: Workspace) -> list[PythonStep | DbtStep]:
    """The steps of a build, without a dbt step that has no models."""
    return [
        step for step in STEPS if isinstance(step, PythonStep) or nodes_in(workspace, step.folders)
    ]

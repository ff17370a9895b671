"""The two build steps for a team's own tables and models.

Metrics must be there before the analysis, and other models may read it. So models run in two
stages, in one sandbox that lasts from the first to the second. Each is made anew by every build,
after text has expired, and so holds nothing that was erased or has expired.
"""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import duckdb
import msgspec

from evalhouse.core.storage import own
from evalhouse.core.storage.connections import Connection, attached, open_working, quote
from evalhouse.core.storage.own import CUSTOM, Part
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.pipeline.own import metrics, sandbox
from evalhouse.pipeline.own.command import forget_commands
from evalhouse.pipeline.own.files import digests_of
from evalhouse.pipeline.own.joins import with_unjoined_rows
from evalhouse.pipeline.own.plan import Model, Plan, early_tables, plan_of, project_folder
from evalhouse.pipeline.own.project import published_tables
from evalhouse.pipeline.own.running import FINISHED, Ran, parts_of, run_models
from evalhouse.pipeline.own.tables import SCHEMA, load_tables
from evalhouse.pipeline.removal import purge
from evalhouse.pipeline.step_store import step_store

_SANDBOX, _PLAN = "sandbox", "plan.msgpack"
_LONGEST_PROBLEM = 2000


def build_metrics(workspace: Workspace) -> list[Part]:
    """Load the tables, run the models that need no analysis, and store the metrics' values."""
    folder, digests = _folder(workspace), digests_of(workspace)
    shutil.rmtree(folder, ignore_errors=True)
    if purge.is_pending(workspace):
        forget_commands(workspace)
    with open_working(workspace) as db:
        if not (digests or own.read_digests(db)):
            return []
        parts = _start_over(db, workspace, digests)
    plan = plan_of(workspace)
    folder.mkdir()
    (folder / _PLAN).write_bytes(msgspec.msgpack.encode(plan))  # the files may change meanwhile
    parts += [Part("file", path, path, problem=why) for path, why in plan.faults.items()]
    due = [each for each in plan.models if not each.is_late]
    ran = _run(workspace, plan, due, parts, is_late=False)
    parts += parts_of(due, ran.problems, parts)
    with open_working(workspace) as db:
        metrics.begin_values(db)
        if any(each.is_built and each.kind == "metric" for each in parts):
            with attached(db, folder / sandbox.DATABASE, _SANDBOX):
                parts = [_with_values(db, each, plan, ran.sql) for each in parts]
        metrics.store_values(db)
        _store(db, workspace, parts)
    return parts


def publish_models(workspace: Workspace) -> list[Part]:
    """Run the remaining models, and copy every sound one into the warehouse."""
    folder = _folder(workspace)
    if not folder.exists():
        return []
    plan = msgspec.msgpack.decode((folder / _PLAN).read_bytes(), type=Plan)
    with open_working(workspace) as db:
        parts = own.read_parts(db)
    due = [each for each in plan.models if each.is_late]
    parts += parts_of(due, _run(workspace, plan, due, parts, is_late=True).problems, parts)
    models = {each.path: each for each in plan.models}
    with open_working(workspace) as db:
        if any(each.is_built and each.path in models for each in parts):
            with attached(db, folder / sandbox.DATABASE, _SANDBOX):
                parts = [_published(db, each, models.get(each.path)) for each in parts]
        _store(db, workspace, parts)
        if not own.read_digests(db):
            own.forget_parts(db)
    shutil.rmtree(folder)
    return parts


def _folder(workspace: Workspace) -> Path:
    return workspace.private / _SANDBOX


def _start_over(db: Connection, workspace: Workspace, digests: Mapping[str, str]) -> list[Part]:
    """Drop the last build's models, and bring the tables up to date. Returns the tables."""
    former, built = own.read_parts(db), own.read_digests(db)
    for each in former:
        if each.is_built and each.kind != "table":
            db.execute(f'drop table if exists main."{each.name}"')
    own.store_digests(db, digests)
    same = [e for e in former if e.kind == "table" and digests.get(e.path) == built[e.path]]
    paths = [path for path in digests if path.startswith(f"{SCHEMA}/")]
    return load_tables(db, workspace, paths, [] if purge.is_pending(workspace) else same)


def _run(
    workspace: Workspace, plan: Plan, due: Sequence[Model], parts: Iterable[Part], *, is_late: bool
) -> Ran:
    if not due:
        return Ran()
    folder, steps = _folder(workspace), step_store(workspace)
    published = published_tables(workspace)
    names = published.keys() - {"build_info"} if is_late else early_tables(published)
    shown = {f'main."{name}"' for name in names}
    with sandbox.open_sandbox(workspace, folder, workspace.derived_database, steps.paths()) as db:
        built = sandbox.built_tables(db).items()
        rows = {name: each for name, each in built if name in shown or name.startswith(SCHEMA)}
        rows |= {f'main."{name}"': scan for name, scan in steps.scans().items()}
        if not is_late:  # the stored ones are the last build's
            rows['main."run_metrics"'] += f" where not starts_with(metric, '{CUSTOM}')"
        sandbox.show_tables(db, rows)
        broken = [each.key for each in parts if not each.is_built]
        return run_models(db, plan, due, broken, project_folder(workspace), folder)


def _finished(part: Part) -> str:
    return f'{_SANDBOX}.{FINISHED}."{part.name}"'


def _with_values(db: Connection, part: Part, plan: Plan, sql: Mapping[str, str]) -> Part:
    if not (part.is_built and part.kind == "metric"):
        return part
    needs = next(each.needs for each in plan.models if each.path == part.path)
    part = metrics.add_values(db, part, _finished(part), [sql.get(key, "") for key in needs])
    tables = sorted(key.partition("/")[2] for key in needs if key.startswith(f"{SCHEMA}/"))
    return with_unjoined_rows(db, part, tables) if part.is_built else part


def _published(db: Connection, part: Part, model: Model | None) -> Part:
    if not (part.is_built and model):
        return part
    table = f'main."{part.name}"'
    try:
        db.execute(f"create table {table} as from {_finished(part)}")
    except duckdb.Error as error:
        return replace(part, is_built=False, problem=str(error))
    comments = {f"table {table}": model.description}
    for name in db.table(table).columns:
        quoted = name.replace('"', '""')
        comments[f'column {table}."{quoted}"'] = model.columns.get(name.lower(), "")
    said = [f"comment on {what} is {quote(text)};" for what, text in comments.items() if text]
    db.execute(f"begin; {''.join(said)} commit")
    return part


def _store(db: Connection, workspace: Workspace, parts: Iterable[Part]) -> None:
    """Store the parts, with their problems redacted: dbt's messages quote what a model says."""
    redact = redactor_of(workspace).text
    own.store_parts(
        db,
        (replace(p, problem=p.problem and redact(p.problem)[:_LONGEST_PROBLEM]) for p in parts),
    )

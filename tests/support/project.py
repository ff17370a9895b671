"""A workspace that tests drive through the real commands, in this process."""

import contextlib
import io
import json
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import duckdb
import yaml

from evalhouse.cli import dagster_job
from evalhouse.cli.main import main
from evalhouse.core.storage.connections import quote
from evalhouse.core.storage.keeping import keeping_open
from evalhouse.core.workspace import Workspace

# These say when and from where something was loaded, so two equal warehouses differ in them.
_PROVENANCE_TABLES = {"build_info", "input_loads", "loaded_files", "notices", "release_decisions"}
_PROVENANCE_COLUMNS = {"loaded_at", "load_order", "edited_at", "first_judged_at", "source_file"}
# `kept_as` ends in a file's number, and files written within one clock tick load in either order.
_RUNS_WITHOUT_PLACES = "(select * replace (split_part(kept_as, '@', 1) as kept_as) from agent_runs)"


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def _run_steps_of_records(workspace):
    from evalhouse.pipeline.publish import publish
    from evalhouse.pipeline.steps import STEPS

    with keeping_open(workspace):
        for step in STEPS[: [step.name for step in STEPS].index("replaced_runs")]:
            step.run(workspace)
    publish(workspace)


def evalhouse(*arguments, dagster=False):
    """Run a command. A build that it starts runs the plain steps, unless `dagster` is true."""
    run = dagster_job.run_as_job if dagster else dagster_job.run_plainly
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(dagster_job, "run", run),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main([str(each) for each in arguments])
        except SystemExit as stop:
            code = stop.code or 0
    return Result(code, out.getvalue(), err.getvalue())


@cache
def _empty_history():
    """The files of a new Dagster home. Making them anew would slow every first build."""
    from evalhouse.definitions.instance import dagster_home, open_instance

    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        open_instance(workspace).dispose()
        files = dagster_home(workspace).rglob("*.db")
        return {path.relative_to(folder): path.read_bytes() for path in files}


@cache
def _reader():
    """One DuckDB for all the tests' queries: starting it costs more than most of them."""
    return duckdb.connect(config={"threads": 1})


class Project:
    def __init__(self, root, **config):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        if config or not (self.root / "evalhouse.yml").exists():
            self.configure(**config)

    def configure(self, **config):
        self.write("evalhouse.yml", yaml.safe_dump(config, sort_keys=False))

    def write(self, name, content):
        """Write text or bytes as they are, and a list as JSON lines."""
        if isinstance(content, list):
            content = "".join(f"{json.dumps(record)}\n" for record in content)
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def append(self, name, records):
        with (self.root / name).open("a") as stream:
            stream.writelines(f"{json.dumps(record)}\n" for record in records)

    def copy(self, root):
        shutil.copytree(self.root, root)
        return Project(root)

    def run(self, command, *arguments, dagster=False):
        if dagster and not Workspace(self.root).dagster_home.exists():
            for name, content in _empty_history().items():
                self.write(name, content)
        return evalhouse(command, "--workspace", self.root, *arguments, dagster=dagster)

    def build(self, *arguments, dagster=False):
        result = self.run("build", *arguments, dagster=dagster)
        assert result.code == 0, result.err
        return result

    def build_records(self, *, full_refresh=False):
        """A build that skips the analysis and the report, for tests of runs, grades and labels."""
        from evalhouse.pipeline.build import build

        build(
            Workspace.open(self.root), _run_steps_of_records, full_refresh=full_refresh, force=True
        )

    def last_derived(self):
        """How much the last build without Dagster derived: new input, all grades or everything."""
        from evalhouse.pipeline.journal import entry_files, read_entry

        entry = read_entry(entry_files(Workspace.open(self.root))[-1])
        [settings] = [each for each in entry.outcomes if each.step == "settings"]
        return settings.made["settings"]["derives"]

    def connect(self):
        return duckdb.connect(self.root / "warehouse.duckdb", read_only=True)

    @contextlib.contextmanager
    def _attached(self):
        with _reader().cursor() as db:
            db.execute(f"attach {quote(self.root / 'warehouse.duckdb')} (read_only); use warehouse")
            try:
                yield db
            finally:
                db.execute("use memory; detach warehouse")

    def rows(self, query, *parameters):
        with self._attached() as db:
            return db.execute(query, parameters).fetchall()

    def records(self, query, *parameters):
        with self._attached() as db:
            result = db.execute(query, parameters)
            columns = [column[0] for column in result.description]
            return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]

    def value(self, query, *parameters):
        [(value,)] = self.rows(query, *parameters)
        return value

    def snapshot(self):
        """Every published table's rows, sorted, for comparing two warehouses."""
        with self._attached() as db:
            tables = {name for (name,) in db.execute("show tables").fetchall()} - _PROVENANCE_TABLES
            kept = f"columns(lambda name: name not in {tuple(_PROVENANCE_COLUMNS)})"
            sources = {table: table for table in tables} | {"agent_runs": _RUNS_WITHOUT_PLACES}
            return {
                table: sorted(map(repr, db.execute(f"select {kept} from {source}").fetchall()))
                for table, source in sources.items()
            }

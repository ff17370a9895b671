import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import duckdb
import polars as pl
import pytest

from evalhouse import EvalhouseError, Warehouse


def test_a_query_gives_a_typed_frame_even_without_rows(sparse):
    query = "select run_id, grade_task, run_id from eval_records where agent_version = $version"
    some, none = (Warehouse(sparse.root).sql(query, version=each) for each in ("1.10", "1.1"))
    assert (some.height, none.height) == (4, 0)
    columns = {"run_id": pl.String, "grade_task": pl.Float64, "run_id_1": pl.String}
    assert some.schema == none.schema == columns


def test_a_named_query_equals_the_commands(demo):
    frame = Warehouse(demo.root).query("tool_failures", since=date(2000, 1, 1), agent_version=None)
    assert frame.to_dicts() == demo.run("sql", "tool_failures", "-f", "json").json


@pytest.mark.parametrize(("pair", "word"), [(("v1", "v3"), "worse"), (("v3", "v1"), "better")])
def test_a_comparison_equals_the_commands_whether_or_not_it_was_stored(demo, pair, word):
    frame = Warehouse(demo.root).compare(*pair, metric="outcome.success")
    printed = demo.run("compare", *pair, "--metric", "outcome.success", "-f", "json").json
    assert frame.drop("change").to_dicts() == printed
    changes = dict(frame.select("cohort_value", "change").rows())
    assert (changes["all"], changes["billing"]) == (None, word)


def test_no_connection_outlives_a_call(sparse, tmp_path):
    project = sparse.copy(tmp_path / "copy")
    warehouse, path = Warehouse(project.root), project.root / "warehouse.duckdb"
    assert warehouse.versions() == ["1.10", "p9", "p10"]
    assert warehouse.sql("from eval_records").height == 12
    with pytest.raises(EvalhouseError, match="nope"):
        warehouse.sql("select nope")

    path.chmod(0o644)
    with duckdb.connect(path) as db:  # refused while a read-only connection is open
        db.execute("delete from eval_records")
    assert warehouse.sql("from eval_records").is_empty()


def test_threads_may_share_a_warehouse(sparse):
    with ThreadPoolExecutor(4) as pool:
        frames = pool.map(Warehouse(sparse.root).query, ["tool_failures"] * 8)
    assert [frame.height for frame in frames] == [1] * 8


def test_importing_the_package_imports_nothing_heavy():
    code = "import sys, evalhouse; print({'polars', 'duckdb', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

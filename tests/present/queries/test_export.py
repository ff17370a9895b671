import csv

import polars as pl
import pytest

LATE_ERROR = "select if(i < 3000000, i, error('late')) as i from range(3000001) as t(i)"


def test_every_table_goes_to_parquet_with_its_rows_and_types(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert demo.run("export").code == 0
    for (table,) in demo.rows("show tables"):
        assert not demo.rows(
            f"(from {table} except all from read_parquet($1)) "
            f"union all (from read_parquet($1) except all from {table})",
            f"export/{table}.parquet",
        ), table
    schema = pl.read_parquet_schema("export/eval_records.parquet")
    assert schema["started_at"] == pl.Datetime("us", "UTC")
    assert (schema["has_negative_feedback"], schema["sets"]) == (pl.Boolean, pl.List(pl.String))


def test_a_csv_holds_no_formula_and_leaves_missing_values_empty(sparse, tmp_path):
    query = """
        select user_input as "=a", outcome_success, -1.5 as n, 'é\n"x"' as t
        from eval_records where run_id = $run
    """
    assert sparse.run("export", query, "-p", "run=unknown", "-o", tmp_path / "a.csv").code == 0
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'=a", "outcome_success", "n", "t"],
            ["'=1+1", "", "-1.5", 'é\n"x"'],
        ]


def test_tables_and_named_queries_go_to_a_folder_under_their_names(sparse, tmp_path):
    assert sparse.run("export", "tool_failures", "tasks", "-f", "csv", "-o", tmp_path).code == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["tasks.csv", "tool_failures.csv"]
    assert (tmp_path / "tool_failures.csv").read_text() == sparse.run(
        "sql", "tool_failures", "-f", "csv"
    ).out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["eval_record"], "Did you mean 'eval_records'?"),
        (["tasks", "tool_calls", "-o", "kept.parquet"], "one table"),
        (["tasks", "-o", "kept.parquet", "-f", "csv"], "no csv file"),
        (["tasks", "-o", "warehouse.duckdb"], "neither a folder"),
        (["tasks", "-o", "kept.parquet/inside"], "cannot be written"),
        (["select 1", "select 2"], "one query"),
        ([" ", "-o", "kept.parquet"], "no rows"),
        (["set log_query_path = 'log'", "-o", "kept.parquet"], "log_query_path"),
        (["select interval 1 day as d", "-o", "kept.parquet"], "Cast it"),
        ([LATE_ERROR, "-o", "kept.parquet"], "late"),
        (["from 'kept.parquet'", "-o", "other.csv"], "disabled"),
        (["copy tasks to 'other.csv'", "-o", "kept.parquet"], "disabled"),
    ],
)
def test_a_refused_export_changes_no_file(sparse, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.parquet").write_text("old")
    result = sparse.run("export", *arguments)
    assert result.code == 2
    assert words in result.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept.parquet": "old"}

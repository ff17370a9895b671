"""A team's own tables, models and metrics, through real builds."""

import json
import shutil

import duckdb
import pytest

from evalhouse.core.workspace import Workspace
from evalhouse.definitions.lineage import Lineage
from evalhouse.pipeline.own.metrics import EXPIRES_WITH, expiring_fields
from evalhouse.pipeline.removal.places import record_places, run_places, step_places
from tests.support.production import day_of, runs_of
from tests.support.project import Project
from tests.support.traces import run

RUNS = "{{ ref('eval_records') }}"
REFUNDS = "{{ source('tables', 'refunds') }}"
SOUND = {
    "macros/given.sql": "{% macro given(column) %}count({{ column }}) > 0{% endmacro %}",
    "models/joined.sql": f"select * from {RUNS} left join {REFUNDS} using (run_id)",
    "models/metrics/refunded.sql": (
        "\ufeffselect run_id, {{ given('amount') }} as value from {{ ref('joined') }} group by 1"
    ),
    "models/metrics/wordy.sql": f"select run_id, len(final_output) as value from {RUNS}",
    "models/metrics/calls.sql": (
        "select run_id, count(*) as value from {{ ref('tool_calls') }} group by 1"
    ),
    "models/by_email.sql": f"select r.run_id from {RUNS} r join {REFUNDS} on user_input = email",
    "models/rates.sql": "select * from {{ ref('eval_aggregates') }} where metric like 'custom.%'",
    "models/values_seen.sql": "select distinct metric from {{ ref('run_metrics') }}",
    "models/metrics/sound.yml": """
models:
  - name: refunded
    description: Whether the run's order was refunded.
    config: {meta: {better: lower}}
    columns: [{name: run_id, description: The run., data_tests: [not_null]}]
""",
}
ALL_ONE = f"select run_id, 1 as value from {RUNS}"
# Each would meet `min: 1` if it were taken as it comes.
UNSOUND_METRICS = {
    "no_sql": ("select nope", "nope"),
    "no_ref": ("select * from {{ ref('eval_record') }}", "'eval_record' which was not found"),
    "on_broken": (f"{ALL_ONE}, {{{{ ref('no_ref') }}}}", "It needs models/no_ref"),
    "twice": (f"{ALL_ONE} union all {ALL_ONE}", "more than one row"),
    "words": (f"select run_id, '1' as value from {RUNS}", "Its value is VARCHAR"),
    "misnamed": (f"select run_id, 1 as score from {RUNS}", "no column value"),
    "tested": (ALL_ONE, "The test unique_tested_value fails on 1 row"),
    "lost_yaml": (ALL_ONE, "It needs models/lost.yml"),
    "late": (f"{ALL_ONE} semi join {{{{ ref('paired_deltas') }}}} on true", "made after"),
    "torn": (f"{ALL_ONE} semi join {{{{ source('tables', 'torn') }}}} on true", "lacks some rows"),
    "torn_plainly": (f"{ALL_ONE} semi join tables.torn on true", "lacks some rows"),
    "without_ref": (
        "select run_id, 1 as value from {{ ref('whole') }} semi join tested on true",
        "It needs models/tested",
    ),
    "unjoined": (f"{ALL_ONE} anti join tables.other using (run_id)", "No run_id in tables/other"),
    "shared": (f"{ALL_ONE} anti join tables.short using (run_id)", "1 row is shared"),
    "strangers": ("select 'x' as run_id, 1 as value", None),
    "partial": (f"{ALL_ONE} where run_id not like '%1'", None),
    "holed": (f"select run_id, if(run_id like '%1', 0 / 0, 1) as value from {RUNS}", None),
}
UNSOUND_MODELS = {
    "Eval_Records": ("select 1 as run_id", "evalhouse has a table eval_records"),
    "loop": ("select * from {{ ref('loop') }}", "reads itself"),
    "peek": ("from read_csv('tables/Refunds.csv')", "disabled"),
    "raw": ("from raw.files", "does not exist"),
    "hooked": ("{{ config(pre_hook='delete from built.agent_runs') }} select 1 as a", "read-only"),
    "late_fault": ("select nope from {{ ref('notices') }}", "nope"),
}
TESTS = "models: [{name: tested, columns: [{name: value, data_tests: [unique]}]}]"


def refunds(*run_ids):
    rows = [f"{run_id},12.50,{run_id}@example.com,hunter2-{run_id}\n" for run_id in run_ids]
    return "".join(["Run ID,Amount,Email,Password\n", *rows])


def write_shop(root, **config):
    project = Project(root, **config)
    suite = [
        run(f"{version}-{n}", f"t{n}", version, input=f"{version}-{n}@example.com")
        for version in ("v1", "v2")
        for n in range(20)
    ]
    live = [each for day in range(12) for each in runs_of(day, size=60)]
    project.write("inbox/traces/runs.jsonl", [*suite, *live])
    project.write("tables/Refunds.csv", refunds("v1-0", "v2-0", "r3-0"))
    return project


@pytest.fixture(scope="module")
def shop(built_once):
    def make(root):
        gates = [{"metric": "custom.refunded", "max": 0.1, "margin": 0.5}]
        project = write_shop(root, release={"gates": gates})
        for name, content in SOUND.items():
            project.write(name, content)
        project.build()

    return built_once("own-models", make)


@pytest.fixture(scope="module")
def unsound(built_once):
    def make(root):
        gates = [{"metric": f"custom.{name}", "min": 1} for name in [*UNSOUND_METRICS, "whole"]]
        gates += [
            {"metric": f"custom.{name}", "margin": 0.2, "better": "higher", "each": "none"}
            for name in ("partial", "whole")
        ]
        gates += [{"metric": f"custom.{name}", "max": 0.5} for name in ("amount", "flag")]
        gates += [{"metric": "custom.dollars", "max": 10}]
        gates += [{"metric": "custom.partial", "min": 1, "origin": "production", "window": "90d"}]
        project = write_shop(root, release={"gates": gates})
        project.write("inbox/traces/v2.jsonl", [e | {"agent_version": "v2"} for e in runs_of(12)])
        project.write("tables/torn.csv", "a,b\n1,2\n1,2,3\n3,4\n")
        project.write("inbox/traces/same.jsonl", [run("same", "t20", v) for v in ("v1", "v2")])
        project.write("tables/other.csv", "run_id\nV2-1\n")
        project.write("tables/short.csv", "run_id\nr0-0\nsame\n")
        project.write("tables/wider.csv", "run_id\nv2-1\nelsewhere\n")
        dollars = f"select run_id, 0 as value from {RUNS} left join tables.wider using (run_id)"
        project.write("models/metrics/dollars.sql", dollars)
        project.write("models/tests.yml", TESTS)
        project.write("models/lost.yml", "models:\n- name: lost_yaml\n description: [")
        project.write("models/metrics/whole.sql", ALL_ONE)
        for name, zero in (("amount", "0"), ("flag", "false")):
            sql = f"select run_id, if(run_id = 'v2-1', null, {zero}) as value from {RUNS}"
            project.write(f"models/metrics/{name}.sql", sql)
        for folder, models in (("models/metrics", UNSOUND_METRICS), ("models", UNSOUND_MODELS)):
            for name, (sql, _) in models.items():
                project.write(f"{folder}/{name}.sql", sql)
        project.build(dagster=True)

    return built_once("unsound-models", make)


def verdicts(project, metric):
    query = "select verdict from release_scorecard where metric = ? and candidate = 'v2'"
    return {verdict for (verdict,) in project.rows(query, metric)}


def problem_of(project, path):
    return project.value("select examples[1] from notices where starts_with(message, ?)", path)


def day_sums(project):
    with duckdb.connect(project.root / ".evalhouse/raw.duckdb", read_only=True) as db:
        return db.execute("from day_sums where metric like 'custom.%' order by all").fetchall()


def test_a_table_is_redacted_and_still_joins_on_an_email(shop):
    assert shop.rows("from by_email order by 1") == [("v1-0",), ("v2-0",)]
    assert shop.value("select sum(amount) from tables.refunds") == 37.5
    for secret in (b"@example.com", b"hunter2"):
        assert secret not in (shop.root / "warehouse.duckdb").read_bytes()


def test_a_metric_has_aggregates_deltas_gates_and_its_direction(shop):
    overall = "metric = 'custom.refunded' and cohort = 'all' and origin = 'suite'"
    assert shop.rows(f"select distinct mean, direction from rates where {overall}") == [
        (0.05, "lower")
    ]
    assert shop.rows(f"select delta from paired_deltas where {overall}") == [(0,)]
    assert shop.run("gate", "v1", "v2", "--no-build").code == 0
    assert "Custom: refunded" in (shop.root / "reports/scorecard.html").read_text()
    assert ("custom.refunded",) in shop.rows("from values_seen")


def test_a_model_is_published_with_its_descriptions(shop):
    where = "where table_name = 'refunded' and comment is not null"
    assert "order was refunded" in shop.value(f"select comment from duckdb_tables() {where}")
    assert shop.value(f"select comment from duckdb_columns() {where}") == "The run."


def test_the_lineage_shows_what_each_model_reads(shop):
    specs = Lineage(Workspace(shop.root)).all_assets()
    reads = {s.key.to_user_string(): {d.asset_key.to_user_string() for d in s.deps} for s in specs}
    assert reads["models/joined"] == {"eval_records", "tables/refunds"}
    assert reads["models/refunded"] == {"models/joined"}
    assert reads["models/rates"] == {"eval_aggregates"}


def test_edits_reach_every_stored_result_as_a_full_refresh_does(shop, tmp_path):
    project = shop.copy(tmp_path / "shop")
    spike = [f"r{day}-{n}" for day in (10, 11) for n in range(50)]
    project.write("tables/Refunds.csv", refunds(*(f"v2-{n}" for n in range(9)), *spike))
    (project.root / "models/metrics/wordy.sql").unlink()

    stale = project.run("gate", "v1", "v2", "--no-build")
    assert stale.code == 2
    assert "models/metrics/wordy.sql, tables/Refunds.csv" in stale.err
    assert project.run("gate", "v1", "v2").code == 1

    incidents = "select started_on from incidents where metric = 'custom.refunded'"
    assert (shop.rows(incidents), project.rows(incidents)) == ([], [(day_of(10),)])
    tables, sums = project.snapshot(), day_sums(project)
    assert "wordy" not in f"{tables} {sums}"
    project.build("--full-refresh")
    assert (project.snapshot(), day_sums(project)) == (tables, sums)


def test_an_erased_run_leaves_tables_and_models_and_then_they_can_go_too(shop, tmp_path):
    project = shop.copy(tmp_path / "shop")
    assert "tables/Refunds.csv" in project.run("erase", "r3-0", "--yes").out
    assert project.rows("select run_id from tables.refunds order by 1") == [("v1-0",), ("v2-0",)]
    assert not project.rows("from joined where run_id = 'r3-0'")

    for folder in ("models", "tables"):
        shutil.rmtree(project.root / folder)
    gate = project.run("gate", "v1", "v2")
    assert gate.code == 2
    assert "There is no metric 'custom.refunded'" in gate.err
    names = {name for (name,) in project.rows("select table_name from duckdb_tables()")}
    assert names.isdisjoint({"joined", "refunded", "refunds", "own_parts"})
    assert not project.rows("from run_metrics where metric like 'custom.%'")
    assert not day_sums(project)


def test_models_see_every_step_but_no_expired_text(shop, tmp_path):
    project = shop.copy(tmp_path / "shop")
    project.configure(retention={"messages": "5d"}, warehouse={"step_days": 1})
    project.build()
    assert b"my private question" not in (project.root / "warehouse.duckdb").read_bytes()
    values = "select metric, value from run_metrics where run_id = 'r0-0' and metric like 'custom%'"
    assert dict(project.rows(values)) == {
        "custom.refunded": 0,
        "custom.calls": 1,
        "custom.wordy": None,  # and not the length of "[expired]"
    }


def test_every_published_column_that_expires_is_known_to_metrics():
    places = [*step_places(), *run_places(), *record_places()]
    columns = {name for each in places if "." not in each.table for name in each.values}
    assert columns - EXPIRES_WITH.keys() == {"expired_fields", "kept_as"}
    assert expiring_fields("select 1 from tool_calls where tool_call_status = 'error'") == []


@pytest.mark.parametrize("name", UNSOUND_METRICS)
def test_no_gate_passes_on_an_unsound_metric(unsound, name):
    assert verdicts(unsound, f"custom.{name}") == {"review"}
    if why := UNSOUND_METRICS[name][1]:
        assert why in problem_of(unsound, f"models/metrics/{name}.sql")


@pytest.mark.parametrize("name", UNSOUND_MODELS)
def test_a_broken_model_is_named_with_the_cause(unsound, name):
    assert UNSOUND_MODELS[name][1] in problem_of(unsound, f"models/{name}.sql")


def test_a_gap_can_hide_any_amount_but_only_one_failure(unsound):
    assert verdicts(unsound, "custom.amount") == {"review"}
    assert verdicts(unsound, "custom.flag") == {"pass"}


def test_some_rows_about_other_runs_are_counted_and_hold_no_gate(unsound):
    assert verdicts(unsound, "custom.dollars") == {"pass"}
    assert "1 row is that of no run" in problem_of(unsound, "In models/metrics/dollars.sql")


def test_an_amount_that_has_stayed_at_zero_is_no_percentage(unsound):
    assert "custom.dollars at most 10 (" in unsound.run("gate", "v1", "v2", "--no-build").out


def test_broken_models_cost_only_themselves(unsound):
    assert verdicts(unsound, "custom.whole") == {"pass"}
    assert unsound.value("select count(*) from eval_records") == 42 + 12 * 60 + 120
    gate = unsound.run("gate", "v1", "v2", "--no-build")
    assert gate.code == 3
    assert "models/metrics/no_sql.sql is broken" in " ".join(gate.out.split())


def test_dbt_documents_every_table_and_cannot_change_the_warehouse(shop, tmp_path):
    project = shop.copy(tmp_path / "shop")
    project.write(
        "macros/wipe.sql", "{% macro wipe() %}{% do run_query(kwargs.sql) %}{% endmacro %}"
    )
    before = (project.root / "warehouse.duckdb").read_bytes()

    assert project.run("dbt", "docs", "generate", "--no-compile").code == 0
    catalog = json.loads(next(project.root.glob(".evalhouse/*/target/catalog.json")).read_text())
    listed = {each["metadata"]["name"] for each in catalog["nodes"].values()}
    assert listed == {name for (name,) in project.rows("show tables")}
    assert project.run("dbt", "build", "--select", "joined+").code == 0
    assert project.run("dbt", "run-operation", "wipe", "--args", "sql: drop table built.tasks").code
    assert (project.root / "warehouse.duckdb").read_bytes() == before

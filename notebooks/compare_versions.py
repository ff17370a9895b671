import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Compare two versions")

with app.setup:
    import os

    import altair as alt
    import marimo as mo
    import polars as pl

    from evalhouse import EvalhouseError, Warehouse
    from evalhouse.core.text import number_text

    # marimo's own download would not keep formulas out of a CSV. `evalhouse export` does.
    READ_ONLY = {"selection": None, "show_column_summaries": False, "show_download": False}


@app.cell(hide_code=True)
def _():
    mo.md("""
    # Compare two versions

    Suite runs are paired by task. Production runs are not, so other causes than the version may be
    at work. About 1 interval in 20 excludes zero by chance; `evalhouse gate` allows for that.
    """)
    return


@app.cell
def _():
    warehouse = Warehouse(mo.cli_args().get("workspace") or os.getenv("EVALHOUSE_WORKSPACE", "."))
    return (warehouse,)


@app.cell
def _(warehouse):
    versions = warehouse.versions()
    mo.stop(len(versions) < 2, mo.md("This needs two agent versions. Load another and build."))
    _baseline, _candidate = warehouse.default_pair()
    _baseline = _baseline if _baseline in versions else None
    baseline = mo.ui.dropdown(versions, value=_baseline, label="Baseline")
    candidate = mo.ui.dropdown(versions, value=_candidate, label="Candidate")
    mo.hstack([baseline, candidate], justify="start")
    return baseline, candidate


@app.cell
def _(baseline, candidate, warehouse):
    mo.stop(baseline.value in (None, candidate.value), mo.md("Choose two different versions."))
    try:
        comparison = warehouse.compare(baseline.value, candidate.value).drop_nulls("delta")
    except EvalhouseError as error:
        mo.stop(True, mo.plain_text(str(error)))
    mo.stop(comparison.is_empty(), mo.md("Nothing was measured on both of these versions."))
    _origins = comparison["origin"].unique(maintain_order=True).to_list()
    origin = mo.ui.radio(_origins, value=_origins[0], label="Runs", inline=True)
    mo.output.replace(origin)
    return comparison, origin


@app.cell
def _(comparison, origin):
    deltas = comparison.filter(origin=origin.value)
    changed = deltas.filter(pl.col("change").is_not_null(), cohort="all").select(
        "metric", "change", "baseline_mean", "candidate_mean", "delta", "ci_low", "ci_high", "tasks"
    )
    mo.vstack(
        [
            mo.md("## What clearly changed overall"),
            mo.ui.table(
                changed.sort("change", descending=True, maintain_order=True),
                format_mapping=dict.fromkeys(
                    changed.select(pl.col(pl.Float64)).columns, number_text
                ),
                **READ_ONLY,
            ),
        ]
    )
    return (deltas,)


@app.cell
def _(deltas):
    _names = deltas["metric"].unique().sort().to_list()
    _usual = [name for name in ("outcome.success", "grade.task") if name in _names]
    metric = mo.ui.dropdown(_names, value=(_usual or _names)[0], label="Metric", searchable=True)
    mo.vstack([mo.md("## Where it changed"), metric])
    return (metric,)


@app.cell
def _(deltas, metric):
    cohorts = deltas.filter(metric=metric.value).with_columns(
        pl.col("change").fill_null("unclear"),
        runs=pl.when(cohort="all")
        .then(pl.lit("all"))
        .otherwise(pl.format("{}={}", "cohort", "cohort_value")),
    )
    _rows = alt.Chart(cohorts, width=560).encode(
        alt.Y("runs:N", sort=None, title=None),
        alt.Color("change:N").scale(
            domain=["better", "worse", "unclear", "up", "down"],
            range=["#0072b2", "#d55e00", "#888888", "#009e73", "#cc79a7"],
        ),
        tooltip=["runs", "tasks", "baseline_mean", "candidate_mean", "delta", "change"],
    )
    _title = "Candidate minus baseline, with 95% interval"
    forest = alt.layer(
        _rows.mark_rule(strokeWidth=2).encode(alt.X("ci_low:Q", title=_title), x2="ci_high:Q"),
        _rows.mark_point(filled=True, size=70).encode(x="delta:Q"),
        alt.Chart().mark_rule(color="gray", strokeDash=[4, 4]).encode(x=alt.datum(0)),
    )
    mo.output.replace(forest)
    return


if __name__ == "__main__":
    app.run()

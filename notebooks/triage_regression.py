import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Triage a regression")

with app.setup:
    import html
    import os

    import altair as alt
    import marimo as mo
    import polars as pl

    from evalhouse import EvalhouseError, Warehouse

    # marimo's own download would not keep formulas out of a CSV. `evalhouse export` does.
    READ_ONLY = {"selection": None, "show_column_summaries": False, "show_download": False}


@app.cell(hide_code=True)
def _():
    mo.md("""
    # Triage a regression

    From the graders that fail more often, to the first step at which the paths part, to the two
    runs side by side.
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
        regressed = warehouse.regressions(baseline.value, candidate.value).with_columns(
            pl.col("cause").fill_null("No new step: a wrong answer, or a path of the baseline")
        )
    except EvalhouseError as error:
        mo.stop(True, mo.plain_text(str(error)))
    worse = (
        warehouse.compare(baseline.value, candidate.value)
        .filter(pl.col("metric").str.contains(r"^grade\.[^.]+$"), origin="suite", cohort="all")
        .filter(change="worse")
        .select("metric", "baseline_mean", "candidate_mean", "delta", "tasks", "tasks_worse")
        .with_columns(pl.col(pl.Float64).round(3))
        .sort("delta", "metric")
    )
    mo.vstack([mo.md("## Grades that are clearly worse"), mo.ui.table(worse, **READ_ONLY)])
    return (regressed,)


@app.cell
def _(regressed):
    mo.stop(
        regressed.is_empty(), mo.md("No task got worse on the grades and outcomes that it has.")
    )
    causes = regressed.group_by("cause", maintain_order=True).len("tasks")
    bars = (
        alt.Chart(causes.head(12), width=480)
        .mark_bar()
        .encode(
            alt.X("tasks:Q", title="Regressed tasks"),
            alt.Y("cause:N", sort=None, title=None).axis(labelLimit=340),
        )
    )
    cause = mo.ui.dropdown(causes["cause"].to_list(), value=causes["cause"][0], label="Cause")
    mo.vstack([mo.md("## Regressed tasks, by first divergent step"), bars, cause])
    return (cause,)


@app.cell
def _(cause, regressed):
    _tasks = {row["task_id"]: row for row in regressed.filter(cause=cause.value).to_dicts()}
    task = mo.ui.dropdown(_tasks, value=next(iter(_tasks)), label="Task", searchable=True)
    mo.vstack([mo.md("## One task, side by side"), task])
    return (task,)


@app.cell
def _(task, warehouse):
    def _side(title, run_id):
        [run] = warehouse.sql("from eval_records where run_id = $id", id=run_id).to_dicts()
        calls = warehouse.sql(
            """
            select tool_name, arguments, tool_call_status, span_id
            from tool_calls where run_id = $id order by position
            """,
            id=run_id,
        )
        steps = [" · ".join(filter(None, call)) for call in calls.rows()]
        lines = [
            run_id,
            f"Asked: {run['user_input'] or ''}",
            *steps,
            f"Answered: {run['final_output'] or ''}",
        ]
        items = "".join(f"<p style='overflow-wrap: anywhere'>{html.escape(x)}</p>" for x in lines)
        return mo.vstack([mo.md(f"### {title}"), mo.Html(items)])

    failures = warehouse.sql(
        """
        select grader, dimension, reason, evidence_span_id
        from run_grades where run_id = $id and verdict = 'fail' order by dimension, grader
        """,
        id=task.value["candidate_run_id"],
    )
    _sides = [
        _side(side.title(), task.value[f"{side}_run_id"]) for side in ("baseline", "candidate")
    ]
    mo.vstack(
        [
            mo.hstack(_sides, widths="equal", gap=2),
            mo.md("### What the candidate's run failed"),
            mo.ui.table(failures, wrapped_columns=["reason"], **READ_ONLY),
        ]
    )
    return


if __name__ == "__main__":
    app.run()

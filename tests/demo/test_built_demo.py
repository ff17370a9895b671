from evalhouse.demo.__main__ import label_queue


def test_only_the_tables_that_the_readme_explains_are_empty(demo):
    tables = [name for (name,) in demo.rows("show tables")]
    empty = {name for name in tables if not demo.value(f"select count(*) from {name}")}
    readme = (demo.root / "README.md").read_text()
    assert "rejected_records" in empty
    assert [name for name in empty if f"`{name}`" not in readme] == []


def test_the_demo_shows_every_signal_a_scoped_contract_and_a_pairwise_winner(demo):
    signals = {name for (name,) in demo.rows("select distinct signal from user_feedback_signals")}
    assert signals >= {"complaint", "correction", "escalation", "abandonment", "rating"}
    assert demo.rows(
        "select distinct task_id[:8], verdict from run_grades join eval_records using (run_id) "
        "where grader in ('needs_approval', 'needs_confirmation') order by all"
    ) == [("returns-", "pass"), (None, "pass")]
    v2, v3 = demo.records("from pairwise_results order by candidate")
    assert (v2["winner"], v3["winner"]) == ("v2", None)
    assert v2["first_shown_wins"] > v2["second_shown_wins"]


def test_the_agent_holds_conversations_and_asks_for_approvals(demo):
    assert demo.rows(
        "select distinct tool_name, approval, tool_call_status from tool_calls "
        "where approval is not null order by all"
    ) == [
        ("book_repair", "denied", "blocked"),
        ("book_repair", "granted", "ok"),
        ("issue_refund", "granted", "ok"),
    ]
    assert demo.value("select count(*) from tasks where len(turns) = 2") > 5


def test_the_open_incidents_are_the_outage_of_the_repair_desk(demo):
    found = demo.rows("select metric, cohort_value from incidents where status = 'open'")
    assert ("feedback.negative", "repairs") in found
    assert {cohort for _, cohort in found} == {"repairs"}


def test_labelling_the_queue_corrects_the_lenient_judge(demo, tmp_path):
    project = demo.copy(tmp_path / "demo")
    assert "100 runs" in label_queue(project.root)
    project.build()

    rates = project.records(
        "from corrected_rates where judge_version = 'judge-1' and criterion = 'task_completion' "
        "and origin = 'suite' order by agent_version"
    )
    for row, truth in zip(rates, (0.8, 0.9, 0.8), strict=True):
        assert row["ci_low"] <= truth <= row["ci_high"]
        assert row["judge_rate"] > truth
    assert project.rows("from corrected_deltas")

import pytest


def found(project, *options):
    result = project.run("runs", *options, "--format", "json")
    assert result.code == 0, result.err
    return [row["run_id"] for row in result.json]


@pytest.mark.parametrize(
    ("options", "condition"),
    [
        ("--version v2 --version v3 --origin Suite", "agent_version > 'v1' and origin = 'suite'"),
        ("--failed policy", "grade_policy = 0"),
        ("--failed max_repeats", "(grades ->> 'max_repeats') = '0'"),
        ("--failed any", "regexp_matches(grades, ':0[,}]')"),
        ("--feedback negative", "has_negative_feedback"),
        ("--feedback thumbs_down", "(user_feedback_signals ->> 'thumbs_down') = '1'"),
        ("--score latency_ms>=3000 --score grade.task=0", "latency_ms >= 3000 and grade_task = 0"),
        ("--score outcome.reopened>50%", "(production_outcomes ->> 'reopened') = '1'"),
        ("--cohort workflow=billing", "(cohorts ->> 'workflow') = 'billing'"),
        ("--cohort set!=golden", "not list_contains(sets, 'golden')"),
        ("--since 7d", "started_at >= now() - interval 7 days"),
        ("--task billing-004", "task_id = 'billing-004'"),
        ("--state broken", "trace_status != 'ok'"),
        ("HEADPHONES warranty", "user_input like '%headphones%' and user_input like '%warranty%'"),
    ],
)
def test_a_filter_finds_what_sql_finds(demo, options, condition):
    expected = demo.rows(f"select run_id from eval_records where {condition} order by run_id")
    assert expected
    assert sorted(found(demo, *options.split())) == [run_id for (run_id,) in expected]


def test_a_last_day_counts_whole(demo):
    query = "select started_at::date::text, count(*) from eval_records group by 1 order by 2, 1"
    day, runs = demo.rows(f"select * from (select * from ({query}) limit 1)")[0]
    assert len(found(demo, "--since", day, "--until", day)) == runs


def test_search_finds_what_users_wrote_as_feedback(demo):
    query = "select distinct run_id from user_feedback_signals where text like '%match my order%'"
    assert (
        sorted(found(demo, "match my order")) == sorted(each for (each,) in demo.rows(query)) != []
    )


def test_search_takes_wildcards_as_text(awkward):
    assert len(found(awkward, "100%")) == 5
    assert found(awkward, "1%0") == found(awkward, "w_pe") == []


def test_sorting_by_a_metric_puts_unmeasured_runs_last(awkward):
    options = "--version", "b", "--task", "t1", "--task", "t10", "--sort", "-outcome.success"
    assert found(awkward, *options) == ["b-1-2", "b-1-0", "b-1-1", "b-10-0", "b-10-1"]


def test_a_table_says_how_many_it_leaves_out(awkward):
    result = awkward.run("runs", "--version", "b", "--origin", "suite")
    assert "33 runs of 13 tasks. Shown: 20." in result.err
    assert len(result.out.splitlines()) == 22


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--version c", "No run has the version 'c'"),
        ("--failed polcy", "Did you mean 'policy'"),
        ("--score outcome.sucess=0", "Did you mean 'outcome.success'"),
        ("--score slow", "a metric, a sign and a number"),
        ("--cohort lab", "NAME=VALUE"),
        ("--until 9999-12-31", "Write a day"),
        ("--sort age", "Sort by started"),
        ("--against a", "needs the candidate"),
        ("--mode none", "no failure mode"),
        ("a b c d e f g h i", "up to 8 words"),
    ],
)
def test_a_wrong_filter_is_refused(awkward, options, words):
    result = awkward.run("runs", *options.split(), "--format", "json")
    assert (result.code, result.out) == (2, "")
    assert words in result.err


def test_an_empty_list_names_what_may_be_misspelt(awkward):
    assert "Did you mean 'wipe'?" in awkward.run("runs", "--tool", "wipes").err
    assert "No run has" not in awkward.run("runs", "--feedback", "negative").err
    assert "No run has" not in awkward.run("runs", "--cohort", "agent_version=a", "nowhere").err

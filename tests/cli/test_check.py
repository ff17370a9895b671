"""`evalhouse check` through the real command. One workspace lives through a day's edits."""

from types import SimpleNamespace

import pytest

from tests.support.project import Project, evalhouse

TASKS = 50
AGENT = """
import os

PROMPT = {prompt!r}

def answer(text, trial):
    number = int(text.split()[1])
    is_right = (number + trial) % 2 if number < 10 else number >= 10 + {broken}
    is_right = is_right and not (os.environ.get("SHOP_MODEL") and number > 30)
    tool = {tool!r} if 10 <= number < 10 + {broken} else "lookup"
    call = {{"id": "c", "type": "function", "function": {{"name": tool, "arguments": "{{}}"}}}}
    messages = [
        {{"role": "system", "content": PROMPT}},
        {{"role": "user", "content": text}},
        {{"role": "assistant", "tool_calls": [call]}},
        {{"role": "tool", "tool_call_id": "c", "content": "ok"}},
        {{"role": "assistant", "content": f"word{{number}}x" if is_right else "<b>No idea</b>"}},
    ]
    return {{"model": {model!r}, "messages": messages}}
"""


def write_agent(project, prompt="Be brief.", broken=0, tool="guess", model="m1"):
    project.write("agent.py", AGENT.format(prompt=prompt, broken=broken, tool=tool, model=model))


def new_project(root):
    assert evalhouse("init", root, "--agent", "agent:answer").code == 0
    project = Project(root)
    tasks = [{"id": f"t{n}", "input": f"Say {n}", "ideal": f"word{n}x"} for n in range(TASKS)]
    project.write("tasks/all.jsonl", tasks)
    with (root / "evalhouse.yml").open("a") as config:
        config.write("contract: {forbidden_tools: [refund]}\n")
    path = root / "evalhouse.yml"
    path.write_text(path.read_text().replace("\nagent:\n", "\nagent:\n  concurrency: 1\n"))
    return project


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    project, seen = new_project(tmp_path_factory.mktemp("check") / "evals"), SimpleNamespace()
    write_agent(project, broken=1, tool="refund")
    seen.violating = project.run("check")
    write_agent(project)
    seen.first = project.run("check", "--max-trials", 12)
    write_agent(project, prompt="Be short.")
    seen.limited = project.run("check", "--max-trials", 1)
    [file] = sorted(project.root.glob("inbox/traces/*"), key=lambda path: path.stat().st_mtime)[-1:]
    seen.limited_runs = len(file.read_text().splitlines())
    seen.harmless = project.run("check", "--format", "json")
    seen.gate = project.run("gate", seen.harmless.json[0]["candidate"], "--format", "json")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_MODEL", "small")
        seen.unseen = project.run("check")
    write_agent(project, prompt="Guess ```freely```.", broken=9, model="m2")
    seen.harmful = project.run("check", "--markdown", project.root / "summary.md")
    seen.again = project.run("check", "--markdown", project.root / "summary.md")
    seen.project = project
    seen.trials = project.rows(
        f"select agent_version, count(*) / {TASKS} from eval_records "
        "where agent_version not like '%+2' group by all order by min(started_at)"
    )
    return seen


def test_a_policy_violation_ends_the_check_with_its_round(day):
    assert (day.violating.code, day.trials[0][1]) == (1, 1)
    assert "refund" in day.violating.out


def test_the_first_version_that_passes_gets_the_trials_of_a_baseline(day):
    assert (day.first.code, day.trials[1][1]) == (0, 12)
    assert "with no baseline" in day.first.out
    assert "This version is now the first." in day.first.out


def test_a_limit_gives_a_review_and_the_next_check_goes_on_from_there(day):
    assert (day.limited.code, day.limited_runs) == (3, TASKS)
    assert "--max-trials" in day.limited.out
    assert day.harmless.code == 0
    assert day.harmless.json[0]["candidate"] in day.limited.out
    assert 2 < day.trials[2][1] <= 6


def test_a_pass_is_not_given_again_after_a_change_that_the_name_misses(day):
    assert day.unseen.code == 1
    assert day.unseen.out.startswith(f"BLOCK: {day.trials[2][0]}+2 against")


def test_an_instant_agent_is_built_once(day):
    afresh = day.unseen.err.partition("+2 on")[2]
    assert (afresh.count("After "), "After 6 trials" in afresh) == (1, True)


def test_the_verdict_is_the_one_that_gate_gives(day):
    assert day.gate.json == day.harmless.json


def test_a_version_that_stopped_early_is_not_the_next_baseline(day):
    assert day.harmful.out.startswith(f"BLOCK: {day.trials[3][0]} against {day.trials[1][0]}")


def test_the_check_ends_with_what_changed(day):
    for words in (
        "- Be brief.\n  + Guess ```freely```.",
        "Model: m1 → m2.",
        "9 tasks got worse",
        "- word10x\n    + <b>No idea</b>",
        "`guess` in place of `lookup`: 9 tasks, 9 worse",
    ):
        assert words in day.harmful.out


def test_the_summary_and_the_report_tell_the_same_as_text(day):
    summary = (day.project.root / "summary.md").read_text()
    assert "````diff\n-Be brief.\n+Guess ```freely```.\n````" in summary
    assert r"| word10x | \<b\>No idea\</b\> |" in summary
    assert "Failing tasks" in summary
    report = (day.project.root / "reports/scorecard.html").read_text()
    assert "+ Guess ```freely```." in report
    assert "9 tasks got worse" in report
    assert "<b>No idea" not in report


def test_diff_shows_the_same_and_calls_no_flaky_task_a_regression(day):
    printed = day.project.run("diff", day.trials[1][0], day.trials[3][0]).out
    assert "Regressed: 9." in printed
    assert "+ Guess ```freely```." in printed
    assert "+ <b>No idea</b>" in printed


def test_checking_blocked_code_again_gives_it_no_second_chance(day):
    assert (day.harmful.code, day.again.code) == (1, 1)
    assert "all from before" in day.again.out
    assert day.trials[3][1] <= 2


def test_an_agent_that_cannot_start_leaves_no_runs(tmp_path):
    project = new_project(tmp_path)
    project.write("agent.py", "def answer(text):\n    raise KeyError('MODEL_KEY')\n")
    result = project.run("check")
    assert (result.code, "MODEL_KEY" in result.err) == (2, True)
    assert not list(tmp_path.glob("inbox/traces/*"))


def test_an_edit_during_the_check_gives_no_verdict(tmp_path):
    project = new_project(tmp_path)
    edit = f"open({str(tmp_path / 'other.py')!r}, 'a').write('#')"
    project.write("agent.py", f"def answer(text):\n    {edit}\n    return text\n")
    result = project.run("check")
    assert (result.code, "other.py changed" in result.err) == (2, True)


def test_an_unknown_baseline_is_refused_before_any_call(tmp_path):
    result = new_project(tmp_path).run("check", "--baseline", "v0")
    assert (result.code, "'v0' has no runs" in result.err) == (2, True)

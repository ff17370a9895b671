"""A conversation of several runs as `evalhouse show` prints it: turn by turn, without the trees."""

from collections.abc import Iterator, Sequence

from evalhouse.core.runs import InspectedRun
from evalhouse.core.runs.steps import call_steps
from evalhouse.core.text import counted, one_line


def conversation_lines(runs: Sequence[InspectedRun], *, full: bool) -> Iterator[str]:
    """What was said and called in each run, and what it failed. `full` shortens no text."""

    def short(text: str) -> str:
        return one_line(text, len(text)) if full else one_line(text)

    yield f"Conversation {short(runs[0].conversation_id or '')}: {counted(len(runs), 'run')}"
    for run in runs:
        yield f"\nRun {short(run.run_id)} ({short(run.agent_version)}, {run.terminal_state})"
        if run.input:
            yield f"User: {short(run.input)}"
        for call in call_steps(run):
            words = [call.name, call.input and short(call.input), call.flag and f"[{call.flag}]"]
            yield f"  tool {one_line(text := ' '.join(filter(None, words)), len(text))}"
        if run.final_output:
            yield f"Assistant: {short(run.final_output)}"
        for grade in run.grades:
            if grade.verdict in ("fail", "error"):
                reason = short(grade.reason or "")
                yield f"  * grade {short(grade.grader)}: {grade.verdict}. {reason}"

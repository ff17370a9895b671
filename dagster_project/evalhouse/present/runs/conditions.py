"""A filter as a condition on the rows of `eval_records`. Users' text goes in as parameters."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from evalhouse.analyse.incidents.slices import TOOL
from evalhouse.analyse.metrics import Metric, catalog
from evalhouse.analyse.pairing.selection import IS_REPLACED, IS_SETTLED, ORIGINS
from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.runs.steps import DECISIONS
from evalhouse.core.storage.connections import Connection
from evalhouse.present.failures import mode_named
from evalhouse.present.runs.filters import RunFilter, moment

# As the last build saw it, so that a list holds the runs that its numbers came from.
SETTLED_BEFORE = "(select started_at - to_seconds(settle_hours * 3600) from build_info)"
STATES = {
    "crashed": "has_crashed",
    "broken": "trace_status != 'ok'",
    "counted": f"""if(
        origin = 'suite',
        not is_task_retired and not {IS_REPLACED},
        {IS_SETTLED.replace("$settled_before", SETTLED_BEFORE)}
    )""",
    "failing": "run_id in (select run_id from failure_mode_runs)",
    "drawn": "run_id in (select run_id from review_queue)",
    "queued": "run_id in (select run_id from review_queue where is_open)",
    "labelled": "run_id in (select run_id from human_labels)",
}
ANY = "any"
DIMENSIONS = ("policy", "task", "efficiency", "instrumentation")
FAILS_A_GRADE = f"least({', '.join(f'grade_{each}' for each in DIMENSIONS)}) = 0"

_SCORE = re.compile(r"\s*(.+?)\s*(<=|>=|!=|==?|<|>)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*(%?)\s*")
_COHORT = re.compile(r"(.+?)(!?)=(.*)", re.DOTALL)
_PARAMETER = re.compile(r"\$(p\d+)")
_SEARCHED = {
    "agent_runs": ("run_id", "task_id", "conversation_id", "input", "final_output", "error"),
    "conversation_messages": ("content",),
    "tool_calls": ("tool_name", "arguments", "result", "error"),
    "user_feedback_signals": ("text",),
}
# What a gate or an incident can name beside the cohorts, as a condition on one value.
SLICES = {
    "task": "task_id = {}",
    "agent_version": "agent_version = {}",
    "model_name": "model_name = {}",
    "prompt_version": "prompt_version = {}",
    "terminal_state": "run_id in (select run_id from agent_runs where terminal_state = {})",
    "tool_version": """list_contains(
        [e.key || ' ' || e.value for e in map_entries(tool_versions::map(varchar, varchar))], {}
    )""",
    TOOL: "run_id in (select run_id from tool_calls where tool_name = {})",
}


class Conditions:
    """Writes conditions, and runs the queries that hold them."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        self._parameters: dict[str, Any] = {}

    def bound(self, value: Any) -> str:
        """The name under which the query gets this value."""
        self._parameters[name := f"p{len(self._parameters)}"] = value
        return f"${name}"

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        """Run a query that holds some of the conditions."""
        return self.run(query).fetchall()

    def run(self, query: str) -> Connection:
        used = {name: self._parameters[name] for name in _PARAMETER.findall(query)}
        return self.db.execute(query, used)

    def of(self, wanted: RunFilter) -> Iterator[str]:
        """A condition for each field but `measured` and `against`."""
        for column, values in {"agent_version": wanted.version, "task_id": wanted.task}.items():
            if values:
                yield f"{column} in ({', '.join(map(self.bound, values))})"
        if wanted.origin:
            yield f"origin = {self.bound(one_of('origin', wanted.origin, ORIGINS))}"
        if wanted.conversation:
            yield f"conversation_id = {self.bound(wanted.conversation)}"
        if wanted.since:
            yield f"started_at >= {self.bound(moment('since', wanted.since))}"
        if wanted.until:
            yield f"started_at < {self.bound(moment('until', wanted.until))}"
        yield from map(self.cohort, wanted.cohort)
        yield from self._calls(wanted)
        yield from map(self._step, wanted.step)
        yield from map(self._failed, wanted.failed)
        yield from map(self._feedback, wanted.feedback)
        yield from map(self._score, wanted.score)
        yield from (STATES[one_of("state", state, STATES)] for state in wanted.state)
        if wanted.mode:
            mode = self.bound(mode_named(self.db, wanted.mode, None).mode_id)
            yield f"run_id in (select run_id from failure_mode_runs where mode_id = {mode})"
        yield from map(self._search, wanted.words)

    def cohort(self, text: str) -> str:
        if not (found := _COHORT.fullmatch(text)):
            raise EvalhouseError(f"The cohort '{text}' is not NAME=VALUE, as in workflow=billing.")
        name, negation, value = found[1].strip(), found[2], self.bound(found[3])
        member = f"cohort = {self.bound(name)} and cohort_value = {value}"
        holds = f"run_id in (select run_id from run_cohorts where {member})"
        if name in SLICES:
            holds = f"{SLICES[name].format(value)} or {holds}"
        return f"({holds}) is not true" if negation else f"({holds})"

    def metric(self, name: str) -> Metric:
        return self._metrics[one_of("metric", name, self._metrics)]

    def value(self, metric: Metric) -> str:
        """A run's value of the metric."""
        own = f"{self._rows_of(metric)} and run_metrics.run_id = eval_records.run_id"
        return self._column(metric) or f"(select max(value) from run_metrics where {own})"

    def valued(self, metric: Metric, test: str, scorer: str | None = None) -> str:
        """Whether a run has a value of the metric that passes `test`, such as `< 1`."""
        if scorer is None and (column := self._column(metric)):
            return f"{column} {test}"
        rows = f"{self._rows_of(metric, scorer)} and value {test}"
        return f"run_id in (select run_id from run_metrics where {rows})"

    def _rows_of(self, metric: Metric, scorer: str | None = None) -> str:
        """Its rows in `run_metrics`. A judge's are those of `scorer`, or of the version in use."""
        rows = f"metric = {self.bound(metric.name)}"
        if metric.is_judged:
            rows += f" and scorer_version = {self.bound(scorer or metric.scorer_versions[0])}"
        return rows

    def _column(self, metric: Metric) -> str | None:
        """The column of `eval_records` that repeats the metric, and is far quicker to read."""
        name = metric.name.replace(".", "_", 1)
        return name if name in self._columns else None

    @cached_property
    def _metrics(self) -> Mapping[str, Metric]:
        return catalog(self.db)

    @cached_property
    def _columns(self) -> set[str]:
        return {each[0] for each in self.db.execute("from eval_records limit 0").description}

    def _calls(self, wanted: RunFilter) -> Iterator[str]:
        """With both a tool and an approval, it is that tool's call that got the decision."""
        decided = "true"
        if wanted.approval:
            decision = self.bound(one_of("approval", wanted.approval, DECISIONS.values()))
            decided = f"approval = {decision}"
        for tool in wanted.tool:
            calls = f"tool_name = {self.bound(tool)} and {decided}"
            yield f"run_id in (select run_id from tool_calls where {calls})"
        if wanted.approval and not wanted.tool:
            status = next(s for s, word in DECISIONS.items() if word == wanted.approval.lower())
            yield f"""run_id in (
                select run_id from tool_calls where {decided}
                union all
                select run_id from trace_spans where kind = 'approval' and status = '{status}'
            )"""

    def _step(self, words: str) -> str:
        """The words are those of a comparison of periods, such as `search fails`."""
        from evalhouse.analyse.periods.shares import STEPS

        return f"""run_id in (
            with watched_runs as not materialized (select run_id, run_id as run from eval_records)
            select run from ({STEPS}) where name || ' ' || value = {self.bound(words)}
        )"""

    def _failed(self, name: str) -> str:
        graders = [each[len("grade.") :] for each in self._metrics if each.startswith("grade.")]
        name = one_of("grade", name.removeprefix("grade."), {ANY, *DIMENSIONS, *graders})
        if name == ANY or name in DIMENSIONS:
            return FAILS_A_GRADE if name == ANY else f"grade_{name} = 0"
        return self.valued(self.metric(f"grade.{name}"), "= 0")

    def _feedback(self, signal: str) -> str:
        if signal.lower() == "negative":
            return "has_negative_feedback"
        given = "value is distinct from 0 or is_negative"
        if signal.lower() != ANY:
            given = f"({given}) and signal = {self.bound(signal)}"
        return f"run_id in (select run_id from user_feedback_signals where {given})"

    def _score(self, text: str) -> str:
        if not (found := _SCORE.fullmatch(text)):
            raise EvalhouseError(
                f"The score '{text}' is not a metric, a sign and a number, as in "
                "outcome.success=0 or latency_ms>2000."
            )
        name, sign, number, percent = found.groups()
        limit = self.bound(float(number) / (100 if percent else 1))
        return self.valued(self.metric(name), f"{sign} {limit}")

    def _search(self, word: str) -> str:
        """`ilike` is quickest with no escape, so a word with a wildcard in it is checked twice."""
        test = f"{{0}} ilike {self.bound(f'%{word}%')}"
        if "%" in word or "_" in word:
            test = f"if({test}, contains(lower({{0}}), lower({self.bound(word)})), false)"
        scans = (
            f"select run_id from {table} where {' or '.join(map(test.format, columns))}"
            for table, columns in _SEARCHED.items()
        )
        return f"run_id in ({' union all '.join(scans)})"


def one_of(kind: str, given: str, known: Collection[str]) -> str:
    """The known name that was given, in any letter case."""
    for name in (given, given.strip().lower()):
        if name in known:
            return name
    raise EvalhouseError(f"There is no {kind} '{given}'. {suggest(given, known)}")

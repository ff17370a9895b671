"""What is left for a reviewer: the published queue and labels, and the labels given since."""

from collections.abc import Callable, Mapping

import msgspec

from evalhouse.analyse.agreement import disagreements_in
from evalhouse.core.config.rubric import Criterion
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.runs.values import Label
from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.present.review.journal import unbuilt_labels

_FIELDS = {
    **dict.fromkeys(("run_id", "criterion", "reviewer", "severity", "note", "span_id"), "varchar"),
    "score": "double",
    "labeled_at": "timestamptz",
    **dict.fromkeys(("adjudicated", "withdrawn"), "boolean"),
}

_CURRENT_LABELS = """
create or replace temp table current_labels as
with unbuilt as (
    select unnest(from_json($labels, $structure), recursive := true)
),

built as (
    select * replace (coalesce(labeled_at, loaded_at) as labeled_at), false as withdrawn
    from human_labels
),

contested as (
    from (from unbuilt union all by name from built semi join unbuilt using (run_id))
    qualify row_number() over (
        partition by run_id, criterion, lower(reviewer), adjudicated order by labeled_at desc
    ) = 1
)

from built anti join unbuilt using (run_id)
union all by name
from contested where not withdrawn
"""

_OPEN_RUNS = """
with reviews as (
    select
        run_id,
        count(distinct lower(reviewer)) as reviewer_count,
        bool_or(adjudicated) as is_settled,
        bool_or(lower(reviewer) = lower(?)) as is_mine,
    from current_labels
    group by run_id
)

select run_id, is_mine is true as is_mine
from review_queue
left join reviews using (run_id)
semi join (from agent_runs where 'messages' not in expired_fields) using (run_id)
where coalesce(reviewer_count, 0) < reviews_wanted and is_settled is not true
order by queue_position
"""


Work = dict[str, dict[str, Criterion]]
"""The criteria of the rubric to answer, by the id of the run, in the order of working."""


def stored_rubric(
    rubric: Mapping[str, Criterion], redact: Callable[[str], str]
) -> dict[str, Criterion]:
    """The rubric under the names that labels have once they are redacted."""
    if not rubric:
        raise EvalhouseError("evalhouse.yml: the `rubric` is empty. Add a criterion to it.")
    return {redact(name): each for name, each in rubric.items()}


class Worklist:
    """The runs that are left for `reviewer`, a name as stored. A blank name stands for anybody."""

    def __init__(self, db: Connection, workspace: Workspace, reviewer: str) -> None:
        redact = redactor_of(workspace).text
        self._rubric = stored_rubric(workspace.config.rubric, redact)
        self._db, self._reviewer = db, reviewer
        versions = {name: redact(each.version) for name, each in self._rubric.items()}
        labels = [
            label
            for label in unbuilt_labels(db, workspace)
            if label.criterion_version == versions.get(label.criterion, label.criterion_version)
        ]
        given = {"labels": labels, "structure": [_FIELDS]}
        db.execute(_CURRENT_LABELS, {k: msgspec.json.encode(v).decode() for k, v in given.items()})

    def work(self, *, adjudicating: bool) -> Work:
        if not adjudicating:
            return {run_id: self._rubric for run_id, is_mine in self._open_runs() if not is_mine}
        disputed: Work = {}
        query = f"select run_id, criterion from ({disagreements_in('current_labels')})"
        for run_id, name in self._db.execute(query).fetchall():
            if name in self._rubric:
                disputed.setdefault(run_id, {})[name] = self._rubric[name]
        return disputed

    def waiting_for_others(self) -> int:
        """How many runs this reviewer has labelled that want one more review."""
        return sum(is_mine for _, is_mine in self._open_runs())

    def labels_of(self, run_id: str) -> list[Label]:
        rows = self._db.execute(
            "select criterion, reviewer, score, severity, note, adjudicated, span_id "
            "from current_labels where run_id = ? order by all",
            [run_id],
        )
        return [Label(*row) for row in rows.fetchall()]

    def done_today(self, *, adjudicated: bool) -> int:
        [(count,)] = self._db.execute(
            "select count(distinct run_id) from current_labels "
            "where lower(reviewer) = lower(?) and adjudicated = ? and labeled_at >= today()",
            [self._reviewer, adjudicated],
        ).fetchall()
        return int(count)

    def _open_runs(self) -> list[tuple[str, bool]]:
        return self._db.execute(_OPEN_RUNS, [self._reviewer]).fetchall()

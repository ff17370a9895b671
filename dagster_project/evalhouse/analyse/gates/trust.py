"""Why a rule may not pass a release: a judge that is unchecked, or a baseline that got worse."""

from collections.abc import Collection

from msgspec.structs import replace

from evalhouse.analyse.gates.evidence import Evidence, Rule, Score
from evalhouse.analyse.gates.policy import pass_k_of
from evalhouse.analyse.gates.wording import FALLEN_BASELINE
from evalhouse.analyse.metrics import SCORE, stored_name
from evalhouse.analyse.pairing.selection import REPLACED_RUNS
from evalhouse.analyse.versions.notes import WORSE, has_declined
from evalhouse.core.config import Config
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.graders.rules import OwnGrader
from evalhouse.enrich.judges.trust import shortfall

_IN_USE = """
select criterion, judge_version from judge_versions where criterion = ? and preference = 1
"""

_FORMER_SCORES = f"""
select task_id, metric, round(avg(value), 9)
from run_metrics
inner join (from eval_records where task_id is not null) using (run_id)
semi join (from {REPLACED_RUNS} where kind = '{WORSE}' and agent_version = $baseline) using (run_id)
where value is not null
    and list_contains($metrics::varchar[], metric)
    and list_contains($scorers::varchar[], scorer_version)
group by all
order by all
"""


def distrust(
    db: Connection, config: Config, rule: Rule, graders: Collection[OwnGrader]
) -> str | None:
    """What to label before the rule can pass. `graders` are those that graded the runs."""
    judges = set()  # each criterion and judge version that the rule's metric rests on
    if rule.judge_version is not None:
        judges.add((rule.metric.removeprefix("judge."), rule.judge_version))
    for grader in graders:
        metrics = f"grade.{grader.name}", f"grade.{grader.config.dimension}"
        if grader.criterion and stored_name(rule.metric).removesuffix(SCORE) in metrics:
            judges.update(db.execute(_IN_USE, [grader.criterion]).fetchall())
    found = [shortfall(db, *judge, config) for judge in sorted(judges)]
    return " ".join(filter(None, [rule.distrust, *found])) or None


def former_scores(db: Connection, evidence: Evidence) -> list[Score]:
    """The baseline's mean on each task before it got worse, if it has. A margin must hold on it."""
    rules = [rule for rule in evidence.rules_on("suite") if rule.is_comparison]
    if not (rules and has_declined(db, evidence.baseline)):
        return []
    asked = {
        "baseline": evidence.baseline,
        "metrics": [stored_name(rule.metric) for rule in rules if not _counts_trials(rule)],
        "scorers": [rule.judge_version or "" for rule in rules],
    }
    return [Score(*row) for row in db.execute(_FORMER_SCORES, asked).fetchall()]


def with_doubt_of_baseline(db: Connection, rule: Rule, baseline: str | None) -> Rule:
    """The rule, which cannot pass if the baseline has got worse and its means say too little."""
    is_compared = rule.is_comparison and rule.scope.origin == "suite"
    if not (is_compared and _counts_trials(rule) and has_declined(db, baseline)):
        return rule
    return replace(rule, distrust=" ".join(filter(None, [rule.distrust, FALLEN_BASELINE])))


def _counts_trials(rule: Rule) -> bool:
    return rule.scope.is_by_task or rule.is_fixed_suite or pass_k_of(rule.metric) is not None

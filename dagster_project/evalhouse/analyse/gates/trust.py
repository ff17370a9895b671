"""Why a rule may not pass a release: a judge that is unchecked, or a baseline that got worse."""

from collections.abc import Collection

from msgspec.structs import replace

from evalhouse.analyse.gates.evidence import Rule
from evalhouse.analyse.metrics import stored_name
from evalhouse.analyse.versions.notes import has_declined
from evalhouse.core.config import Config
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.graders.rules import OwnGrader
from evalhouse.enrich.judges.trust import shortfall

_IN_USE = """
select criterion, judge_version from judge_versions where criterion = ? and preference = 1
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
        if grader.criterion and stored_name(rule.metric) in metrics:
            judges.update(db.execute(_IN_USE, [grader.criterion]).fetchall())
    found = [shortfall(db, *judge, config) for judge in sorted(judges)]
    return " ".join(filter(None, found)) or None


def with_doubt_of_baseline(db: Connection, rule: Rule, baseline: str | None) -> Rule:
    """The rule, which cannot pass if it compares with a baseline that has itself got worse."""
    if not (rule.is_comparison and rule.scope.origin == "suite" and has_declined(db, baseline)):
        return rule
    doubt = (
        "The baseline's later runs are clearly worse than its earlier ones, so it may be too low "
        "a bar. Run it again under a new name, or name another baseline."
    )
    return replace(rule, distrust=" ".join(filter(None, [rule.distrust, doubt])))

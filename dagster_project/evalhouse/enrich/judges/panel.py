"""Turns a workspace's config into the questions that its judge is asked."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from evalhouse.core.config.judge import Judge
from evalhouse.core.config.rubric import Criterion
from evalhouse.core.config.sources import Price
from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.rules import OwnGrader, load_graders
from evalhouse.enrich.judges.diagnosis import Diagnosis
from evalhouse.enrich.judges.questions import Question
from evalhouse.enrich.judges.rubric import Comparing, Scoring
from evalhouse.enrich.judges.saved import SavedGrader
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.redaction.redactor import Redactor

_PROVIDER_AND_DATE = re.compile(r"^.*/|[-@](\d{4}-?\d\d-?\d\d|\d{4}|latest)$")


@dataclass(frozen=True)
class Duty:
    """A question about single runs, and the `graders` that rest on its verdicts."""

    question: Question
    graders: frozenset[str]
    is_for_all_runs: bool
    """If not, it is asked only of the runs that those graders apply to."""


@dataclass(frozen=True)
class Panel:
    """The configured judge, with its price and all that it is asked."""

    judge: Judge
    price: Price | None
    duties: list[Duty]
    comparing: Comparing | None
    defects: Diagnosis | None

    @property
    def questions(self) -> list[Question]:
        asked = (*(duty.question for duty in self.duties), self.comparing, self.defects)
        return [each for each in asked if each]


def load_panel(workspace: Workspace) -> Panel | None:
    """Make the panel from the config, or return None if no model is configured.

    Raises EvalhouseError for a config that cannot work.
    """
    config, judge = workspace.config, workspace.config.judge
    if judge is None or judge.model is None:
        return None
    redactor = redactor_of(workspace)
    graders = load_graders(config, workspace.root).values()
    policy = _policy(judge, workspace.root, redactor)
    duties = [
        Duty(_saved(judge, each, redactor), frozenset({each.name}), is_for_all_runs=False)
        for each in graders
        if each.saved and each.criterion
    ]
    listed = _rubric(config.rubric, redactor, judge.criteria)
    named = {each.name: each.config.judge for each in graders if each.config.judge}
    if rubric := listed | _rubric(config.rubric, redactor, named.values()):
        duties.append(Duty(Scoring(judge, rubric, policy), frozenset(named), bool(listed)))
    compared = _rubric(config.rubric, redactor, judge.pairwise.criteria) if judge.pairwise else None
    comparing = Comparing(judge, compared, policy) if compared else None
    defects = Diagnosis(judge, policy) if judge.max_defect_calls else None
    return Panel(judge, price_of(config.prices, judge, judge.model), duties, comparing, defects)


def bare_model(name: str) -> str:
    """A model's name without provider and date: `gpt-4o` for `openai/gpt-4o-2024-08-06`."""
    return _PROVIDER_AND_DATE.sub("", name).casefold()


def _rubric(
    rubric: Mapping[str, Criterion], redactor: Redactor, names: Iterable[str] | None
) -> dict[str, Criterion]:
    """The named criteria, redacted and sorted, so that their order makes no new judge version."""
    chosen = {}
    for name in sorted(rubric if names is None else names):
        if name not in rubric:
            raise EvalhouseError(
                f"evalhouse.yml: `judge` names the criterion '{name}', which is not in the "
                f"rubric. {suggest(name, rubric)}"
            )
        question = redactor.text(rubric[name].question)
        chosen[name] = msgspec.structs.replace(rubric[name], question=question)
    return chosen


def _policy(judge: Judge, root: Path, redactor: Redactor) -> str | None:
    policy = judge.policy
    if judge.policy_file:
        try:
            policy = (root / judge.policy_file).read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            raise EvalhouseError(f"evalhouse.yml: cannot read judge.policy_file: {error}") from None
    return policy and redactor.text(policy.strip())


def _saved(judge: Judge, grader: OwnGrader, redactor: Redactor) -> SavedGrader:
    try:
        return SavedGrader(judge, grader.name, redactor.value(grader.saved))
    except msgspec.ValidationError as error:
        raise EvalhouseError(
            f"evalhouse.yml: the grader '{grader.name}' cannot use {grader.config.file}: its "
            f"messages and labels must be text. {error}"
        ) from None


def price_of(prices: Mapping[str, Price], judge: Judge, model: str) -> Price | None:
    price = prices.get(model) or prices.get(bare_model(model))
    if price is None and judge.max_cost_usd is not None:
        raise EvalhouseError(
            "evalhouse.yml: judge.max_cost_usd needs the model's price, in dollars per million "
            f"tokens. Add it, as in prices: {{{model}: {{input: 0.15, output: 0.6}}}}."
        )
    return price

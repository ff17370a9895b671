"""The user's own graders: checks them, and picks those that apply to a task."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from evalhouse.core.config import Config
from evalhouse.core.config.grading import Grader
from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.imports import imported_source, module_source
from evalhouse.enrich.graders.catalog import RESERVED_NAMES

MODEL_TYPES = ("score_model", "label_model")
_NEEDED_FIELDS: dict[str, dict[str, type]] = {
    "string_check": {"input": str, "reference": str, "operation": str},
    "text_similarity": {"input": str, "reference": str, "evaluation_metric": str},
    "python": {"source": str},
    "score_model": {"input": list},
    "label_model": {"input": list, "labels": list, "passing_labels": list},
}
_CHOICES = {
    "operation": ("eq", "ne", "neq", "like", "ilike"),
    "evaluation_metric": ("fuzzy_match",),
}


class OwnGrader(NamedTuple):
    """An entry of `graders`. `saved` is its file's definition, if it has a file."""

    name: str
    config: Grader
    saved: dict[str, Any] | None = None

    @property
    def criterion(self) -> str | None:
        """The criterion of `llm_judge_results` that decides it, if a judge does."""
        is_model = self.saved is not None and self.saved["type"] in MODEL_TYPES
        return self.name if is_model else self.config.judge

    @property
    def saved_source(self) -> str | None:
        """The code in its file, if it is a saved Python grader."""
        return self.saved["source"] if self.saved and self.saved["type"] == "python" else None

    def modules(self, root: Path) -> bytes | None:
        """The source of the user's modules that it runs, if any."""
        if self.config.python:
            return module_source(self.config.python, root)
        return imported_source((self.saved_source or "").encode(), root) or None

    @property
    def threshold(self) -> float:
        """The lowest score with which a saved grader passes: its best, if nothing else is said."""
        saved = self.saved or {}
        best = (saved.get("range") or (0, 1))[1]
        stated = (self.config.pass_at, saved.get("pass_threshold"), best)
        return float(next(each for each in stated if each is not None))


def graders_for(config: Config, task_id: str | None) -> tuple[str, ...]:
    """The names in `graders` that apply.

    A run with no task gets those with `production`, and no other that grades the task.
    """
    rules = config.grading_rules
    if prefixes := [each for each in rules.prefixes if task_id and task_id.startswith(each)]:
        names = rules.prefixes[max(prefixes, key=len)]
    elif rules.default is not None:
        names = rules.default
    else:
        named = {name for names in rules.prefixes.values() for name in names}
        names = tuple(name for name in config.graders if name not in named)
    if task_id is None:
        names = tuple(name for name in names if config.graders[name].dimension != "task")
        names += tuple(name for name, grader in config.graders.items() if grader.production)
    return tuple(dict.fromkeys(names))


def scored_graders(config: Config) -> list[str]:
    """The graders whose score is a metric, since it can say more than pass or fail."""
    return ["similarity", *config.graders]


def config_files(config: Config, root: Path) -> list[Path]:
    """The files besides evalhouse.yml whose content decides grades. They may be missing."""
    names = [grader.file for grader in config.graders.values()]
    names += [config.judge.policy_file] if config.judge else []
    return [root / name for name in names if name]


def grader_modules(config: Config, root: Path) -> list[bytes | None]:
    """The source of the modules behind each grader. A build says why one cannot be loaded."""
    modules = []
    for name in config.graders:
        with suppress(EvalhouseError):
            modules.append(_load(name, config, root).modules(root))
    return modules


def load_graders(config: Config, root: Path) -> dict[str, OwnGrader]:
    """Every entry of `graders` by name. Raises EvalhouseError for one that cannot run."""
    rules = config.grading_rules
    for names in (rules.default or (), *rules.prefixes.values()):
        for name in names:
            if name not in config.graders:
                raise EvalhouseError(
                    f"evalhouse.yml: `grading_rules` names '{name}', which is not in `graders`. "
                    f"{suggest(name, config.graders)} Built-in graders go in `contracts`."
                )
    return {name: _load(name, config, root) for name in config.graders}


def _load(name: str, config: Config, root: Path) -> OwnGrader:
    grader, where = config.graders[name], f"evalhouse.yml: the grader '{name}'"
    if name in RESERVED_NAMES or name.endswith(".score"):
        raise EvalhouseError(f"{where} has the name of a built-in grade. Rename it.")
    if grader.judge and grader.judge not in config.rubric:
        raise EvalhouseError(
            f"{where} names '{grader.judge}', which is not in the rubric. "
            f"{suggest(grader.judge, config.rubric)}"
        )
    if not grader.file:
        return OwnGrader(name, grader)
    try:
        saved = _definition(name, msgspec.json.decode((root / grader.file).read_text("utf-8-sig")))
        _check(saved, has_judge=config.judge is not None)
    except (OSError, ValueError, RecursionError) as error:
        raise EvalhouseError(f"{where} cannot use {grader.file}: {error}") from None
    return OwnGrader(name, grader, saved)


def _definition(name: str, document: Any) -> dict[str, Any]:
    """A file holds one grader, or a saved eval whose `testing_criteria` lists several."""
    if isinstance(document, dict):
        document = document.get("testing_criteria", document.get("grader", document))
    listed = document if isinstance(document, list) else [document]
    if not all(isinstance(each, dict) for each in listed):
        raise ValueError("a saved grader is a JSON object with a `type`.")
    by_name: dict[str, dict[str, Any]] = {str(each.get("name")): each for each in listed}
    if len(listed) != 1 and name not in by_name:
        raise ValueError(f"none of its graders is named '{name}'. {suggest(name, by_name)}")
    return by_name[name] if len(listed) != 1 else next(iter(by_name.values()))


def _check(saved: dict[str, Any], *, has_judge: bool) -> None:
    kind = str(saved.get("type"))
    if kind not in _NEEDED_FIELDS:
        raise ValueError(f"the type '{kind}' is not supported. Use {', '.join(_NEEDED_FIELDS)}.")
    if kind in MODEL_TYPES and not has_judge:
        raise ValueError(f"the type '{kind}' needs a model. Add a `judge` section.")
    for field, expected in _NEEDED_FIELDS[kind].items():
        if not isinstance(saved.get(field), expected):
            raise ValueError(f"a {kind} grader needs `{field}`, as a {expected.__name__}.")
        if field in _CHOICES and saved[field] not in _CHOICES[field]:
            choices = ", ".join(_CHOICES[field])
            raise ValueError(f"the {field} '{saved[field]}' is not supported. Use {choices}.")
    msgspec.convert(saved.get("pass_threshold"), float | None)
    msgspec.convert(saved.get("range"), tuple[float, float] | None)

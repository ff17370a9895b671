"""What each address answers: a template's name, and the values for it."""

from collections.abc import Mapping
from typing import Any

from starlette.datastructures import QueryParams

from evalhouse.analyse.failures.table import read_failure_modes
from evalhouse.analyse.incidents.table import read_incidents
from evalhouse.analyse.metrics import stored_name
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.runs import load_conversation
from evalhouse.present.explorer import grid, periods, versions
from evalhouse.present.explorer.facets import facets
from evalhouse.present.explorer.home import home
from evalhouse.present.explorer.published import Build
from evalhouse.present.explorer.run_page import run_page
from evalhouse.present.explorer.timeline import timeline
from evalhouse.present.failures import current_modes
from evalhouse.present.measures import Measures
from evalhouse.present.runs.filters import RunFilter
from evalhouse.present.runs.listing import NEWEST, cautions, list_page

PAGE_SIZE, STEPS_AT_ONCE, TASKS_IN_COMPARISON = 50, 300, 10
View = tuple[str, Mapping[str, Any]]


class NotFoundError(EvalhouseError):
    """The address names a run or a conversation that the warehouse lacks."""


def overview(build: Build, asked: QueryParams) -> View:
    return "home.html", {"home": build.remembered(home, "all" in asked)}


def runs(build: Build, asked: QueryParams) -> View:
    """A filter that cannot be read is reported beside the form, which keeps what was typed."""
    (wanted, sort), page = list_choice(build, asked), _number(asked, "page")
    values = {"wanted": wanted, "sort": sort, "page": page, "facets": build.remembered(facets)}
    values["own_sort"] = asked.get("sort", "")
    values["sorted_by"] = Measures(build.metrics, ())[sort.lstrip("-")]
    try:
        skip = (page - 1) * PAGE_SIZE
        size, found = list_page(build.db, wanted, sort, size=PAGE_SIZE, skip=skip)
    except EvalhouseError as error:
        return "runs.html", values | {"problem": str(error)}
    notes = cautions(build.db, wanted, size.runs)
    return "runs.html", values | {"size": size, "found": found, "notes": notes}


def run(build: Build, asked: QueryParams) -> View:
    try:
        page = run_page(build, asked["id"], asked.get("beside", ""))
    except EvalhouseError as error:
        raise NotFoundError(str(error)) from None
    chosen = _number(asked, "step") if "step" in asked else None
    first = (min(chosen or 1, len(page.timeline.steps) or 1) - 1) // STEPS_AT_ONCE * STEPS_AT_ONCE
    shown = page.timeline.steps[first : first + STEPS_AT_ONCE]
    return "run.html", {"page": page, "steps": shown, "chosen": chosen, "asked": asked}


def conversation(build: Build, asked: QueryParams) -> View:
    if not (found := load_conversation(build.db, asked["id"])):
        return run(build, asked)  # a run may have its conversation's id
    rubric, page = build.workspace.config.rubric, _number(asked, "page")
    turns = [(r, timeline(r, {}, rubric)) for r in found[(page - 1) * PAGE_SIZE :][:PAGE_SIZE]]
    values = {"id": asked["id"], "turns": turns, "total": len(found), "page": page}
    return "conversation.html", values


def compare(build: Build, asked: QueryParams) -> View:
    if not (candidate := asked.get("candidate") or next(iter(build.newest_first), None)):
        return overview(build, asked)
    found = build.remembered(versions.compared, asked.get("baseline") or None, candidate)
    baseline = found.ruling.baseline if found.ruling.baseline in build.baselines else None
    choice = grid.GridChoice(versions=tuple(filter(None, [baseline, candidate])))
    return "compare.html", {
        "found": found,
        "paths": baseline and build.remembered(versions.path_changes, baseline, candidate),
        "grid": build.remembered(grid.task_grid, choice, TASKS_IN_COMPARISON, 0),
    }


def two_periods(build: Build, asked: QueryParams) -> View:
    """With no period named, the last week against the one before, if there are runs in both."""
    stated = {name: asked.get(name, "").strip() for name in ("before", "after", "version")}
    is_usual = not (stated["before"] or stated["after"])
    stated["after"] = "7d" if is_usual else stated["after"]
    try:
        found = build.remembered(periods.compared, *stated.values())
    except EvalhouseError as error:
        return "periods.html", {"stated": stated, "lack" if is_usual else "problem": str(error)}
    return "periods.html", {"stated": stated, "found": found}


def failures(build: Build, asked: QueryParams) -> View:
    modes, version = read_failure_modes(build.db), asked.get("version", "")
    failing = [each for each in build.newest_first if any(m.agent_version == each for m in modes)]
    return "failures.html", {
        "incidents": read_incidents(build.db),
        "watch_notes": build.remembered(home, False).watch_notes,
        "versions": failing,
        "version": version or next(iter(failing), ""),
        "failure_modes": current_modes(modes, [version] if version else failing[:1]),
    }


def tasks(build: Build, asked: QueryParams) -> View:
    choice = grid.GridChoice(
        versions=tuple(dict.fromkeys(filter(None, asked.getlist("version")))),
        cohort=tuple(filter(None, asked.getlist("cohort"))),
        **{name: asked.get(name, "") for name in ("metric", "show", "cause")},
    )
    page = _number(asked, "page")
    return "tasks.html", {
        "choice": choice,
        "page": page,
        "grid": build.remembered(grid.task_grid, choice, PAGE_SIZE, (page - 1) * PAGE_SIZE),
        "versions": grid.suite_versions(build),
        "facets": build.remembered(facets),
    }


def list_choice(build: Build, asked: QueryParams) -> tuple[RunFilter, str]:
    """The filter and the order. The runs behind an estimate come worst first, others newest."""
    wanted = RunFilter.of(pair for pair in asked.multi_items() if pair[0] not in ("sort", "page"))
    metric = build.metrics.get(stored_name(wanted.measured))
    usual = "-" * (metric.direction != "higher") + metric.name if metric else NEWEST
    return wanted, asked.get("sort") or usual


def _number(asked: QueryParams, name: str) -> int:
    text = asked.get(name) or "1"
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise EvalhouseError(f"`{name}` is '{text}'. It must be a whole number from 1 up.")
    return int(text)

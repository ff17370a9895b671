"""The explorer's templates, with what they may call."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, wraps

import jinja2
from markupsafe import Markup, escape

from evalhouse.analyse.incidents import wording
from evalhouse.core.storage.steps import UNPUBLISHED_STEPS
from evalhouse.present import failures
from evalhouse.present.estimate import Estimate
from evalhouse.present.explorer import addresses, grid, texts, views
from evalhouse.present.measures import Measure
from evalhouse.present.pages.drawing import environment
from evalhouse.present.runs.filters import RunFilter
from evalhouse.present.runs.listing import SORTS, faults


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def whole(make: Callable[..., str]) -> Callable[..., Markup]:
    """A text that is escaped and never cut, as an address or a command must not be."""
    return wraps(make)(lambda *given, **named: escape(make(*given, **named)))


def link_by(behind: Callable[..., RunFilter], *context: object) -> Callable[[Estimate], Markup]:
    """What the shared plots call for the address of an estimate's runs."""
    return whole(lambda estimate: addresses.address("/runs", behind(estimate, *context)))


@cache
def _environment() -> jinja2.Environment:
    made = environment(__package__)
    made.filters.update(
        cost=Measure("cost_usd", is_rate=False).level,
        duration=Measure("latency_ms", is_rate=False).level,
        percent=Measure("", is_rate=True).level,
        marked=texts.with_words_marked,
        prose=texts.prose,
        readable=texts.readable,
        whole=escape,
    )
    made.globals.update(
        address=whole(addresses.address),
        item=whole(addresses.item),
        link_by=link_by,
        behind_estimate=addresses.behind_estimate,
        failure_wording=failures,
        behind_gate=addresses.behind_gate,
        behind_incident=addresses.behind_incident,
        behind_modes=addresses.behind_modes,
        other_side=addresses.other_side,
        faults=faults,
        incident_wording=wording,
        replace=replace,
        runs_with=RunFilter,
        LONGEST=texts.LONGEST,
        MOST_TRIALS=grid.MOST_TRIALS,
        SORTS=SORTS,
        NO_NEW_STEP=grid.NO_NEW_STEP,
        PAGE_SIZE=views.PAGE_SIZE,
        UNPUBLISHED_STEPS=UNPUBLISHED_STEPS,
    )
    return made

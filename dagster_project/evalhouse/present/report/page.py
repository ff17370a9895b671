"""Draws a report, as one file that needs no other."""

import base64
import hashlib
from functools import cache

import jinja2
from markupsafe import Markup

from evalhouse.present.changes import named
from evalhouse.present.pages.drawing import environment, look
from evalhouse.present.report.contents import Contents
from evalhouse.present.report.failures import run_lists

SIGNATURE = '<meta name="generator" content="evalhouse">'
"""Near the start of each report, which tells it from other files."""


def render_page(contents: Contents | None, *, warning: str | None = None) -> str:
    """Without contents, the page of a warehouse that has no runs."""
    style = look()
    return render(
        "report.html" if contents else "empty.html",
        report=contents,
        warning=warning,
        signature=Markup(SIGNATURE),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    made = environment(__package__)
    made.globals.update(named=named, run_lists=run_lists)
    return made

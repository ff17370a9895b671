"""Draws a report. Users' text is escaped and cut to length on its way into the page."""

import base64
import hashlib
import shlex
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from evalhouse import __version__
from evalhouse.analyse.gates.wording import broken_text, gate_text, ledger_text
from evalhouse.core.text import counted, number_text, one_line, printable
from evalhouse.present.report import geometry, verdict
from evalhouse.present.report.contents import Contents
from evalhouse.present.report.rows import capped

LONGEST_TEXT = 500
"""With the caps on rows, this bounds the size of the page."""

SIGNATURE = '<meta name="generator" content="evalhouse">'
"""Near the start of each report, which tells it from other files."""


def render_page(contents: Contents | None, *, warning: str | None = None) -> str:
    """Without contents, the page of a warehouse that has no runs."""
    style = (files(__package__) / "templates" / "report.css").read_text("utf-8")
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
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_bounded,
        lstrip_blocks=True,
        optimized=False,  # compiling takes longer than the one rendering that it would speed up
    )
    environment.filters.update(
        capped=capped,
        broken_text=broken_text,
        clip=one_line,
        code=_with_code,
        counted=counted,
        gate_text=gate_text,
        heading=verdict.heading,
        ledger_text=ledger_text,
        number=number_text,
        shell=shlex.quote,
        thousands="{:,}".format,
    )
    environment.globals.update(
        evalhouse_version=__version__,
        spaced=geometry.spaced,
        unbroken=geometry.unbroken,
    )
    return environment


def _bounded(value: object) -> object:
    if isinstance(value, float):  # a coordinate: numbers for people arrive as text
        return round(value, 2)
    if isinstance(value, str) and not isinstance(value, Markup):
        return _text(value)
    return value


def _text(text: str) -> str:
    return printable(text[:LONGEST_TEXT]) + ("…" if text[LONGEST_TEXT:] else "")


def _with_code(text: str) -> Markup:
    """What stands in backticks becomes code. Nothing else is markup."""
    parts = _text(text).split("`")
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if n % 2 else part for n, part in enumerate(parts))

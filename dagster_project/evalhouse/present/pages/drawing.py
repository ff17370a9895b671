"""The templates' environment. Users' text is escaped and cut to length on its way into a page."""

import shlex
from importlib.resources import files

import jinja2
from markupsafe import Markup

from evalhouse import __version__
from evalhouse.analyse.gates.wording import broken_text, gate_text, ledger_text
from evalhouse.core.text import counted, number_text, one_line, printable
from evalhouse.present.pages import geometry, verdict
from evalhouse.present.pages.rows import capped

LONGEST_TEXT = 500
"""With the caps on rows, this bounds the size of a page."""


def look() -> str:
    """The style sheet of the report, which the explorer adds to."""
    return (files(__package__) / "templates" / "look.css").read_text("utf-8")


def environment(package: str) -> jinja2.Environment:
    """For the templates of a package, which may import the shared ones."""
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(each) for each in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_bounded,
        lstrip_blocks=True,
        optimized=False,  # compiling takes longer than the one rendering that it would speed up
    )
    made.filters.update(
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
    made.globals.update(
        evalhouse_version=__version__,
        spaced=geometry.spaced,
        unbroken=geometry.unbroken,
    )
    return made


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

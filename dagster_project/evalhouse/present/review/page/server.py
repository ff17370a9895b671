"""The labelling page's routes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from evalhouse import __version__
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.text import counted, number_text
from evalhouse.present.pages.serving import guarded_site, has_token, posted_fields
from evalhouse.present.review.page import form
from evalhouse.present.review.page.desk import Desk, LabelledAlreadyError
from evalhouse.readers.tables.aliases import alias_of, id_of

_FOLDER = Path(__file__).parent

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(alias=alias_of, counted=counted, number=number_text)
_templates.globals.update(form=form, release=__version__)


def application(desk: Desk) -> Starlette:
    """Make the web app. Its handlers block, so requests come one at a time and need no locks."""

    def render(template: str, status: int = 200, **values: Any) -> Response:
        html = _templates.get_template(template).render(desk=desk, **values)
        return HTMLResponse(html, status)

    async def show(request: Request) -> Response:
        return render("label.html", after=request.query_params.get("after"), **desk.next_run())

    async def reveal(request: Request) -> Response:
        return render("reveal.html", **desk.reveal(id_of(request.path_params["run"])))

    def action(name: str, act: Callable[[dict[str, str]], None]) -> Route:
        async def post(request: Request) -> Response:
            fields = await posted_fields(request)
            if not has_token(fields, desk.token):
                problem = "This form is from another review. Nothing was saved."
                return render("problem.html", 403, problem=problem)
            try:
                act(fields)
            except LabelledAlreadyError as conflict:
                return render("conflict.html", 409, conflict=conflict, fields=fields)
            except OSError as error:
                problem = f"Nothing is confirmed as saved: {error}"
                return render("problem.html", 500, problem=problem, action=name, fields=fields)
            return RedirectResponse(f"/?after={name}", 303)

        return Route(f"/{name}", post, methods=["POST"])

    async def explain(request: Request, error: Exception) -> Response:
        status = 500 if isinstance(error, OSError) else 400
        return render("problem.html", status, problem=str(error))

    routes = [
        Route("/", show),
        Route("/labelled/{run}", reveal),
        action("save", desk.save),
        action("undo", desk.undo),
        action("skip", desk.skip),
    ]
    handlers = {EvalhouseError: explain, OSError: explain}
    return guarded_site("review", routes, _FOLDER / "static", handlers)

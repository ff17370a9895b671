"""The explorer's routes."""

import io
import json
import secrets
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import duckdb
from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.failures import explained
from evalhouse.core.runs import load_run
from evalhouse.present.explorer import views
from evalhouse.present.explorer.drawing import render
from evalhouse.present.explorer.published import Build, IsCurrent, Published
from evalhouse.present.pages.drawing import look
from evalhouse.present.pages.serving import guarded_site, has_token, posted_fields
from evalhouse.present.promotion.tasks import TASK_FILE, add_task, draft_task
from evalhouse.present.runs.conditions import one_of
from evalhouse.present.runs.listing import COLUMNS, as_rows, list_all, list_page
from evalhouse.present.terminal.output import Format, print_rows

MOST_EXPORTED = 100_000
SETS = ("incident", "golden", "exploration")
_PAGES = {
    "/": views.overview,
    "/compare": views.compare,
    "/periods": views.two_periods,
    "/failures": views.failures,
    "/tasks": views.tasks,
    "/runs": views.runs,
    "/runs/": views.runs,
    "/runs/{id:path}": views.run,
    "/conversations/{id:path}": views.conversation,
}
_EARLIER_RELEASE = "An earlier release built this warehouse. Run `evalhouse build`, and reload."
_MEDIA_TYPES = {Format.CSV: "text/csv", Format.JSON: "application/json"}


def application(root: Path, is_current: IsCurrent) -> Starlette:
    """Make the web app. Its handlers block, so requests come one at a time and need no locks."""
    published, token = Published(root, is_current), secrets.token_urlsafe()

    def answer(template: str, build: Build | None, status: int = 200, **values: Any) -> Response:
        html = render(template, build=build, folder=root.name, token=token, sets=SETS, **values)
        return HTMLResponse(html, status)

    def page(path: str, view: Callable[[Build, QueryParams], views.View]) -> Route:
        async def show(request: Request) -> Response:
            asked = [*request.path_params.items(), *request.query_params.multi_items()]
            template, values = view(build := published.newest(), QueryParams(asked))
            return answer(template, build, 400 if "problem" in values else 200, **values)

        return Route(path, show)

    def export(format_: Format) -> Route:
        async def download(request: Request) -> Response:
            text = _exported(published.newest(), request.query_params, format_)
            saved = {"Content-Disposition": f'attachment; filename="runs.{format_}"'}
            return Response(text, headers=saved, media_type=_MEDIA_TYPES[format_])

        return Route(f"/runs.{format_}", download)

    async def promote(request: Request) -> Response:
        fields, build = await posted_fields(request), published.newest()
        if not has_token(fields, token):
            raise HTTPException(403, "This form is from an earlier start. Reload the run's page.")
        run = load_run(build.db, fields.get("run", ""))
        set_name = one_of("set", fields.get("set", ""), SETS)
        task, advice = draft_task(build.db, build.workspace, run, set_name, fields.get("id"))
        add_task(build.workspace, task)
        values = {"run": run, "task": json.dumps(task), "advice": advice, "file": TASK_FILE}
        return answer("promoted.html", build, 200, **values)

    async def style(request: Request) -> Response:
        return Response(look(), media_type="text/css")

    async def explain(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return answer("problem.html", None, error.status_code, problem=error.detail)
        status = 404 if isinstance(error, views.NotFoundError) else 400
        return answer(
            "problem.html", None, 500 if isinstance(error, OSError) else status, problem=str(error)
        )

    async def explain_query(request: Request, error: Exception) -> Response:
        """A query that fails is a bug, unless the machine or an older warehouse is the cause."""
        if failure := explained(error):
            return answer("problem.html", None, 500, problem=str(failure))
        if published.newest().is_current:
            raise error
        return answer("problem.html", None, 409, problem=_EARLIER_RELEASE)

    routes = [
        *(page(path, view) for path, view in _PAGES.items()),
        *map(export, _MEDIA_TYPES),
        Route("/promote", promote, methods=["POST"]),
        Route("/static/look.css", style),
    ]
    handlers: dict[type, Any] = dict.fromkeys([EvalhouseError, OSError, HTTPException], explain)
    handlers[duckdb.Error] = explain_query
    return guarded_site("open", routes, Path(__file__).parent / "static", handlers)


def _exported(build: Build, asked: QueryParams, format_: Format) -> str:
    """What `evalhouse runs` prints in this format."""
    wanted, sort = views.list_choice(build, asked)
    size, _ = list_page(build.db, wanted, sort, size=0)
    if size.runs > MOST_EXPORTED:
        raise EvalhouseError(
            f"That is {size.runs:,} runs, and a download holds up to {MOST_EXPORTED:,}. Narrow the "
            f"list, or run `{wanted.command} --format {format_}`, which has no limit."
        )
    with redirect_stdout(io.StringIO()) as text:
        print_rows(COLUMNS, as_rows(list_all(build.db, wanted, sort)), format_)
    return text.getvalue()

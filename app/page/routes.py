"""What the page fetches beside Gradio's own: plotly.js, and a visit's charts and downloads."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import FileResponse, Response

from chatts_mm.app.output import csv_text, json_text
from chatts_mm.app.page import exports
from chatts_mm.app.page.figures import figure
from chatts_mm.app.page.guard import COOKIE
from chatts_mm.app.page.turns import Turn
from chatts_mm.app.page.visit import Visit
from chatts_mm.charts import Panel

_PRIVATE = {"Cache-Control": "no-store"}
_PLOT_PIXELS, _CHART_PIXELS = 340, 190
"""Shared among the panels."""
_PANEL_PIXELS = 60, 300

Window = Annotated[list[str] | None, Query(min_length=2, max_length=2)]


def _drawn(panels: list[Panel], pixels: int, window: list[str] | None, dark: bool) -> Response:
    height = min(max(pixels // max(len(panels), 1) - 12, _PANEL_PIXELS[0]), _PANEL_PIXELS[1])
    return _sent(json_text(figure(panels, height, window or (), dark=dark)), "application/json")


def _sent(text: str, kind: str, name: str | None = None) -> Response:
    saved = {"Content-Disposition": f'attachment; filename="{name}"'} if name else {}
    return Response(text.encode(errors="replace"), headers=_PRIVATE | saved, media_type=kind)


def routes(visits: Mapping[tuple[str, str], Visit]) -> APIRouter:
    """A visit's address is of no use without its browser's cookie."""
    router, gone = APIRouter(), HTTPException(404, "There is nothing here, or it belongs to another visitor.")

    def visit_of(request: Request, key: str) -> Visit:
        if (visit := visits.get((request.cookies.get(COOKIE, ""), key))) is None:
            raise gone
        return visit

    def turn_of(request: Request, key: str, number: int) -> Turn:
        for turn in visit_of(request, key).turns:
            if turn.id == number and turn.made:
                return turn
        raise gone

    @router.get("/plotly.min.js")
    def script() -> Response:
        return FileResponse(str(files("plotly").joinpath("package_data", "plotly.min.js")))

    @router.get("/visit/{key}/plot")
    def plot(request: Request, key: str, window: Window = None, dark: bool = False) -> Response:
        return _drawn(visit_of(request, key).panels(), _PLOT_PIXELS, window, dark)

    @router.get("/visit/{key}/{number}/chart")
    def chart(request: Request, key: str, number: int, window: Window = None, dark: bool = False) -> Response:
        return _drawn(turn_of(request, key, number).panels(), _CHART_PIXELS, window, dark)

    @router.get("/visit/{key}/{number}/csv")
    def table(request: Request, key: str, number: int) -> Response:
        turn = turn_of(request, key, number)
        assert turn.made
        return _sent(csv_text(turn.made.to_csv), "text/csv", f"{turn.kind}.csv")

    @router.get("/visit/{key}/conversation.{form}")
    def conversation(request: Request, key: str, form: Literal["html", "json"]) -> Response:
        write = exports.as_page if form == "html" else exports.as_json
        return _sent(write(list(visit_of(request, key).turns)), "application/octet-stream", f"conversation.{form}")

    return router

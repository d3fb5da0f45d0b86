"""A conversation to keep: as a page that needs no other file, or as JSON."""

import base64
import io
from collections.abc import Iterator, Sequence
from html import escape

from chatts_mm.app.output import answer_dict, json_text
from chatts_mm.app.page.turns import Turn
from chatts_mm.charts import concerned, evidence_panels
from chatts_mm.detection.report import Report
from chatts_mm.plotting import figure_of

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>chatts-mm conversation</title>
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; color: #111827 }
h2 { font-size: 1.05rem; margin: 2rem 0 0 } h2, p { white-space: pre-wrap } img { max-width: 100% } i { color: #6b7280 }
</style><h1>chatts-mm conversation</h1>"""


def as_page(turns: Sequence[Turn]) -> str:
    return "\n".join((_HEAD, *(line for turn in turns for line in _lines(turn))))


def _lines(turn: Turn) -> Iterator[str]:
    if turn.state == "note":
        yield f"<p><i>{escape(turn.text)}</i></p>"
        return
    yield f"<h2>{escape(turn.question)}</h2><p>{escape(turn.text)}</p>"
    if turn.state != "done" or (answer := turn.answer) is None:
        yield f"<p><i>{escape(turn.problem) or 'Not finished.'}</i></p>"
    elif turn.made or concerned(answer.data, answer.evidence):
        panels = turn.panels() or evidence_panels(answer.data, answer.evidence)
        figure_of(panels, aligned=isinstance(turn.made, Report)).savefig(picture := io.BytesIO(), format="png", dpi=100)
        yield f'<img alt="Chart" src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'


def as_json(turns: Sequence[Turn]) -> str:
    """A finished turn has all that `ask --json` prints."""
    said = [
        {"question": turn.question, "state": turn.state, "text": turn.text}
        | (answer_dict(turn.answer) if turn.answer and turn.state == "done" else {})
        | ({"problem": turn.problem} if turn.problem else {})
        for turn in turns
    ]
    return json_text(said, indent=2)

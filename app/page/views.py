"""A visit as the JSON that the page's scripts show. They only ever write it as text."""

from typing import Any

from chatts_mm.app.page.examples import EXAMPLES
from chatts_mm.app.page.suggestions import suggestions
from chatts_mm.app.page.turns import Turn
from chatts_mm.app.page.visit import Visit
from chatts_mm.charts import MAX_PANELS, concerned, value_of
from chatts_mm.reading.report import inspection
from chatts_mm.series import SeriesSet
from chatts_mm.wording import counted, number

_SUGGESTED, _FACTS = 4, 20

Json = dict[str, Any]


def files(visit: Visit) -> Json:
    shelf = visit.shelf
    listed = [
        {"name": name, "detail": f"{len(file.data)} series" if file.data else "not read", "failed": not file.data}
        for name, file in shelf.files.items()
    ]
    problems = [f"{name}: {file.problem}" for name, file in shelf.files.items() if file.problem]
    documents = shelf.documents
    return {
        "files": listed,
        "documents": documents and {"name": shelf.documents_name, "detail": counted(len(documents), "document")},
        "examples": [] if any(file.data and not file.example for file in shelf.files.values()) else _examples(visit),
        "problems": [*problems, *filter(None, [visit.problem])],
    }


def _examples(visit: Visit) -> list[Json]:
    return [{"name": name, "title": title} for name, title in EXAMPLES.items() if name not in visit.shelf.files]


def plot(visit: Visit) -> Json:
    data, turn = visit.shelf.data, visit.marking
    return {
        "url": f"visit/{visit.key}/plot?of={visit.revision}-{turn.id if turn else 0}" if len(data) or turn else None,
        "question": turn and turn.question,
        "more": f"{MAX_PANELS} of {len(data):,} series are drawn." if len(data) > MAX_PANELS else "",
        "cut": bool(visit.shelf.start or visit.shelf.end),
    }


def reading(visit: Visit) -> Json:
    data, documents = visit.shelf.data, visit.shelf.documents
    notices = [*data.notices, *(documents.notices if documents else ())]
    rows = [_row(summary) for summary in inspection(data)["series"]]
    filled = [column for column in (rows[0] if rows else ()) if any(row[column] for row in rows)]
    return {"columns": filled, "rows": [[row[column] for column in filled] for row in rows], "notices": notices}


def _row(summary: Json) -> dict[str, str]:
    first, last = (
        (summary[key] or "").replace("T", " ").removesuffix(" 00:00:00") for key in ("first_time", "last_time")
    )
    low, high = ("" if summary[key] is None else number(summary[key]) for key in ("min", "max"))
    missing = summary["points"] - summary["valid"]
    counts = {"Points": f"{summary['points']:,}", "Missing": f"{missing:,}" if missing else ""}
    return {
        "Series": summary["name"],
        "Unit": summary["unit"] or "",
        **counts,
        "From": first,
        "To": last,
        "Lowest": low,
        "Highest": high,
    }


def conversation(visit: Visit) -> Json:
    asked = {turn.question for turn in visit.current}
    fitting = [] if visit.busy else [one for one in suggestions(visit.shelf.data) if one not in asked]
    return {
        "turns": [_turn(visit, turn) for turn in visit.turns],
        "suggestions": fitting[:_SUGGESTED],
        "loading": not visit.model.loaded.done(),
        "busy": visit.busy,
        "retry": bool(visit.current) and not visit.busy,
        "data": bool(len(visit.shelf.data)),
        "url": f"visit/{visit.key}",
    }


def _turn(visit: Visit, turn: Turn) -> Json:
    said: Json = {"id": turn.id, "state": turn.state, "question": turn.question, "text": turn.text}
    if said["state"] != "done" or (answer := turn.answer) is None:
        return said | {"problem": turn.problem if said["state"] == "failed" else ""}
    facts = [
        [fact.series, fact.operation, fact.span, "" if fact.value is None else value_of(fact)]
        for fact in answer.evidence[:_FACTS]
    ]
    markable = turn in visit.current and not turn.plan and bool(concerned(answer.data, answer.evidence))
    return said | {
        "facts": facts,
        "count": len(answer.evidence),
        "markable": markable,
        "marked": turn is visit.marking,
        "kind": turn.kind,
        "form": turn.plan and turn.plan.form.model_dump() | {"names": turn.plan.forecast.names},
        "notices": [one for one in answer.data.notices if one not in visit.shelf.data.notices] * markable,
    }


def extent(data: SeriesSet) -> tuple[str, str]:
    """The first and last time or position, as a range takes them."""
    if not (walls := [one.wall for one in data if one.wall is not None and len(one)]):
        return "0", str(max(map(len, data), default=1) - 1)
    ends = min(wall[0] for wall in walls), max(wall[-1] for wall in walls)
    form = "%Y-%m-%d" if all(end == end.normalize() for end in ends) else "%Y-%m-%d %H:%M"
    return ends[0].strftime(form), ends[1].strftime(form)

"""The table inside a JSON document."""

import json
from typing import Any

import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.reading.dates import looks_like_date
from chatts_mm.reading.headers import names_key, names_value, only, vocabulary
from chatts_mm.reading.limits import check_points
from chatts_mm.reading.table import Reading
from chatts_mm.wording import quoted

_LABEL = "series"
_CONTAINERS = vocabulary("data result results values rows records items observations datapoints points series")


def parse_json(text: str) -> Any:
    """A JSON document, or the list of the documents on its lines."""
    if text.count("[") == 1 and "{" not in text:
        check_points(text.count(",") + 1)
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        lines = text.split("\n")
        return json.loads("[" + "\n".join(f"{line}," if line.strip() else "" for line in lines).rstrip()[:-1] + "]")
    except json.JSONDecodeError as error:
        raise InputError(
            f"The JSON is not valid at line {error.lineno}: {error.msg}. Fix it or export it again."
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError("The JSON is nested too deeply or holds a huge number. Export a flat table.") from error


def json_frame(document: Any, reading: Reading) -> pd.DataFrame:
    try:
        frame = _table(document, reading)
    except RecursionError:
        frame = None
    if frame is None:
        raise InputError("The JSON holds no table. Give a list of records, or an object with a list for each column.")
    return frame.infer_objects()


def _is_scalar(node: Any) -> bool:
    return not isinstance(node, list | dict)


def _is_column(node: Any) -> bool:
    return isinstance(node, list) and bool(node) and all(map(_is_scalar, node))


def _table(node: Any, reading: Reading) -> pd.DataFrame | None:
    if _is_scalar(node) or not node:
        return None
    return _from_list(node, reading) if isinstance(node, list) else _from_object(node, reading)


def _from_list(items: list[Any], reading: Reading) -> pd.DataFrame | None:
    if _is_column(items):
        return pd.DataFrame({"": items})
    if all(map(_is_column, items)):
        return _from_rows(items)
    records = [item for item in items if isinstance(item, dict)]
    if len(records) > len(items) / 2 and not any(map(_holds_series, records[:20])):
        return pd.DataFrame(records) if all(map(_is_scalar, records[0].values())) else pd.json_normalize(records)
    parts = [(_label(item), _table(item, reading)) for item in items]
    return _merged([(label, frame) for label, frame in parts if frame is not None], reading)


def _from_rows(rows: list[list[Any]]) -> pd.DataFrame:
    """Rows of cells, under a header row if the first is all words. A few long lists are a series each."""
    frame = pd.DataFrame(rows)
    if len(rows) > 1 and all(isinstance(cell, str) and not cell[:1].isdigit() for cell in rows[0]):
        return frame[1:].set_axis(frame.iloc[0].tolist(), axis=1).reset_index(drop=True)
    timed = [position for position, cell in enumerate(rows[0]) if _may_be_time(cell)]
    second_is_time = 1 in timed and _rises(frame[1]) and not (0 in timed and _rises(frame[0]))
    if frame.shape[1] == 2 and (0 in timed or second_is_time):
        return frame.set_axis(["value", "time"] if second_is_time else ["time", "value"], axis=1)
    if len(rows) < frame.shape[1] and 0 not in timed:
        return frame.T.rename(columns=lambda position: f"series {position + 1}")
    return frame


def _may_be_time(cell: Any) -> bool:
    return looks_like_date(cell) if isinstance(cell, str) else isinstance(cell, int | float) and cell > 9.5e8


def _rises(cells: "pd.Series[Any]") -> bool:
    return cells.is_unique and cells.is_monotonic_increasing


def _holds_series(record: dict[str, Any]) -> bool:
    """Whether an object has points inside it, rather than being one."""
    if any(isinstance(value, str) and looks_like_date(value) for value in record.values()):
        return False
    for value in record.values():
        if isinstance(value, dict) and _holds_series(value):
            return True
        if isinstance(value, list) and value:
            first = value[0]
            if isinstance(first, list) or (isinstance(first, dict) and (len(value) > 1 or _holds_series(first))):
                return True
            if len(value) > 1 and isinstance(first, int | float):
                return True
    return False


def _label(node: Any) -> str:
    """The words in an object that say which series it is."""
    if not isinstance(node, dict):
        return ""
    for key, value in node.items():
        if key.lower() in {"label", "target", "name"} and isinstance(value, str) and "tags" not in node:
            return value
    inner = [value for child in node.values() if isinstance(child, dict) for value in child.values()]
    return " ".join(value for value in (*node.values(), *inner) if isinstance(value, str))


def _from_object(node: dict[str, Any], reading: Reading) -> pd.DataFrame | None:
    rows: Any = node.get("data", node.get("values"))
    names: Any = node.get("columns", node.get("column_names"))
    if _is_column(names) and isinstance(rows, list) and all(_is_column(row) and len(row) == len(names) for row in rows):
        index: Any = node.get("index")
        return pd.DataFrame(rows, columns=names, index=index if _is_column(index) and len(index) == len(rows) else None)
    if _is_keyed_by_time(node):
        frame = pd.json_normalize([value if isinstance(value, dict) else {"value": value} for value in node.values()])
        return _indexed(frame.set_axis(list(node)))
    if all(
        isinstance(value, dict) and _is_keyed_by_time(value) and _is_column([*value.values()])
        for value in node.values()
    ):
        return _indexed(pd.DataFrame(node))
    columns = {key: value for key, value in node.items() if _is_column(value)}
    length = max(map(len, columns.values()), default=0)
    parts = [(key, _table(value, reading)) for key, value in node.items() if key not in columns]
    tables = [(key, _with_units(frame, node.get(f"{key}_units"))) for key, frame in parts if frame is not None]
    reading.titles += [value for value in node.values() if isinstance(value, str) and len(reading.titles) < 8]
    if length <= max((len(frame) for _, frame in tables), default=0) - 1 or not columns:
        return _merged(tables, reading)
    beside = [frame.reset_index(drop=True) for _, frame in tables if len(frame) == length]
    own = pd.DataFrame({key: pd.Series(value) for key, value in columns.items() if len(value) > 1 or length == 1})
    return pd.concat([own, *beside], axis=1)


def _is_keyed_by_time(node: dict[str, Any]) -> bool:
    return bool(node) and all(key.isdigit() or looks_like_date(key) for key in list(node)[:20])


def _indexed(frame: pd.DataFrame) -> pd.DataFrame:
    """Keys that count from 0 or 1 only number the rows."""
    return frame.reset_index(drop=True) if "1" in frame.index or "0" in frame.index else frame.rename_axis("time")


def _with_units(frame: pd.DataFrame, units: Any) -> pd.DataFrame:
    if not isinstance(units, dict):
        return frame
    return frame.rename(columns={name: f"{name} ({unit})" for name, unit in units.items() if name != "time"})


def _merged(parts: list[tuple[str, pd.DataFrame]], reading: Reading) -> pd.DataFrame | None:
    """The largest table, stacked under their labels with the others that have its columns."""
    if not parts:
        return None
    largest = max((frame for _, frame in parts), key=lambda frame: frame.size)
    alike = [(label, frame) for label, frame in parts if set(frame.columns) == set(largest.columns)]
    if others := [label for label, frame in parts if set(frame.columns) != set(largest.columns) and len(frame) > 2]:
        reading.note(f"The largest table in the JSON is read. Left out: {quoted(others)}.")
    nameless = any(names_value(str(name)) for name in largest.columns)
    if len(alike) == 1 and (_LABEL in largest or not nameless or not alike[0][0] or only(alike[0][0], _CONTAINERS)):
        return largest
    if any(label for label, _ in alike) or nameless:
        alike = [(label, _labelled(frame, label, position)) for position, (label, frame) in enumerate(alike, 1)]
    return pd.concat([frame for _, frame in alike], ignore_index=largest.index.name is None)


def _labelled(frame: pd.DataFrame, label: str, position: int) -> pd.DataFrame:
    if _LABEL in frame:
        return frame.assign(**{_LABEL: (label + " " + frame[_LABEL].astype(str)).str.strip()})
    return (
        frame
        if not label and any(names_key(str(name)) for name in frame)
        else frame.assign(**{_LABEL: label or f"series {position}"})
    )

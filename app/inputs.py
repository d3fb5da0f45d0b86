"""Reading the files that a command names."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chatts_mm.app.output import notify

if TYPE_CHECKING:
    from chatts_mm.series import SeriesSet


def quietly_read(file: str, columns: str | None, **options: Any) -> "SeriesSet":
    from chatts_mm.reading.read import read_series

    return read_series(file, columns=columns, **options)


def announced(data: "SeriesSet") -> "SeriesSet":
    for notice in data.notices:
        notify(f"note: {notice}")
    return data


def read(file: str, columns: str | None, **options: Any) -> "SeriesSet":
    """And say what reading assumed."""
    return announced(quietly_read(file, columns, **options))


def joined(files: dict[str, "SeriesSet"]) -> "SeriesSet":
    """Several files as one set. A name that two of them share takes its file's name in front."""
    from chatts_mm.series import SeriesSet

    names = [name for data in files.values() for name in data.names]
    stems = [Path(file).stem for file in files]
    labels = stems if len(set(stems)) == len(stems) else list(files)
    series = tuple(
        replace(one, name=f"{label} {one.name}") if names.count(one.name) > 1 else one
        for label, data in zip(labels, files.values(), strict=True)
        for one in data
    )
    notices = tuple(notice for data in files.values() for notice in data.notices)
    return SeriesSet(series, notices, " ".join(data.title for data in files.values()))

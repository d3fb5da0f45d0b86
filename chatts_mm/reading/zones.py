"""Wall-clock times with their UTC offsets, and the index that keeps both."""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cached_property
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chatts_mm.reading.table import Reading
from chatts_mm.series import Floats

Stamps = NDArray[np.datetime64]

_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2}
_HOURS |= {"EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_HOURS |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_LIKELY_ZONES = ("Europe/Berlin", "Europe/London", "America/New_York", "America/Chicago", "America/Los_Angeles")


@dataclass(frozen=True, eq=False)
class Clock:
    """Times as written (NaT where there is none), and their offsets in seconds if the source gives any."""

    wall: Stamps
    offsets: Floats | None = None
    zone: tzinfo | None = None

    @cached_property
    def fixed(self) -> timezone | None:
        """The offset, if there is just one. A zone whose clock changes has none, as it knows the changes to come."""
        if self.zone is not None and self.zone.utcoffset(None) is None:
            return None
        if self.offsets is None or (lowest := np.fmin.reduce(self.offsets)) != np.fmax.reduce(self.offsets):
            return None
        return timezone(timedelta(seconds=float(lowest)))

    @cached_property
    def instants(self) -> pd.DatetimeIndex | None:
        """The times in UTC, if they have offsets. One without takes its neighbour's."""
        if self.offsets is None or np.isnan(self.offsets[~np.isnat(self.wall)]).all():
            return None
        offsets = np.asarray(pd.Series(self.offsets).ffill().bfill()) if np.isnan(self.offsets).any() else self.offsets
        return pd.DatetimeIndex(stamps_after(self.wall, -offsets), tz=UTC)


def stamps_after(start: Stamps | np.datetime64, seconds: Floats) -> Stamps:
    """`start` plus seconds, to the microsecond; NaT where they are NaN."""
    return np.asarray(start + np.rint(seconds * 1e6).astype("timedelta64[us]"))


def offset_seconds(text: str) -> float:
    """The offset that "Z", "+05:30" or "CEST" stands for; NaN for anything else."""
    if found := re.search(r"([-+])(1[0-4]|0?\d):?([0-5]\d)?$", text):
        return (int(found[2]) * 3600 + int(found[3] or 0) * 60) * (-1 if found[1] == "-" else 1)
    return _HOURS.get(text.strip().upper(), np.nan) * 3600


def from_index(index: pd.DatetimeIndex) -> Clock:
    if index.tz is None:
        return Clock(index.to_numpy().astype("datetime64[us]", copy=False))
    wall = index.tz_localize(None).as_unit("us").to_numpy()
    return Clock(wall, (wall - index.tz_convert(None).as_unit("us").to_numpy()) / np.timedelta64(1, "s"), index.tz)


def to_index(clock: Clock, reading: Reading) -> pd.DatetimeIndex:
    """A naive index when there is one offset, and one in a zone that shows the file's clock when it changes."""
    if clock.fixed is not None:
        reading.note(f"Times are in {clock.fixed}.")
    if clock.fixed is not None or (instants := clock.instants) is None:
        return pd.DatetimeIndex(clock.wall, copy=False)
    offsets = (clock.wall - instants.tz_convert(None).to_numpy()) / np.timedelta64(1, "s")
    names = " and ".join(
        str(timezone(timedelta(seconds=one))) for one in sorted(pd.Series(offsets).dropna().unique())[:4]
    )
    zone = clock.zone or _matching_zone(instants, offsets, clock.wall)
    zone = zone or _zone_of_changes(instants, offsets)
    if zone is None or not _shows(zone, instants, clock.wall):
        reading.note(f"Times are in {names}, which fit no time zone. They are kept as written, without offsets.")
        return pd.DatetimeIndex(clock.wall)
    reading.note(
        f"Times keep the file's clock, which moves between {names}." if " and " in names else f"Times are in {zone}."
    )
    return instants.tz_convert(zone)


def _shows(zone: tzinfo, instants: pd.DatetimeIndex, wall: Stamps) -> bool:
    return np.array_equal(instants.tz_convert(zone).tz_localize(None).to_numpy(), wall, equal_nan=True)


def _zone_names() -> Iterator[str]:
    yield from _LIKELY_ZONES
    yield from sorted(available_timezones())


def _matching_zone(instants: pd.DatetimeIndex, offsets: Floats, wall: Stamps) -> tzinfo | None:
    """A named zone with these offsets. It also knows the changes to come."""
    changes = np.flatnonzero((np.diff(offsets) != 0) & ~np.isnat(wall[1:]) & ~np.isnat(wall[:-1]))[:8]
    probes = {instants[row].to_pydatetime(): offsets[row] for change in changes for row in (change, change + 1)}
    for zone in map(ZoneInfo, _zone_names()):
        agrees = all(at.astimezone(zone).utcoffset() == timedelta(seconds=int(offset)) for at, offset in probes.items())
        if agrees and _shows(zone, instants, wall):
            return zone
    return None


def _zone_of_changes(instants: pd.DatetimeIndex, offsets: Floats) -> tzinfo | None:
    """A zone made up to change offset where the file does, as a traveller's watch would. RFC 8536 gives the format."""
    known = instants.notna()
    seconds, first = np.unique(instants[known].tz_convert(None).to_numpy().astype("datetime64[s]"), return_index=True)
    kinds, codes = np.unique(offsets[known][first], return_inverse=True)
    changed = np.flatnonzero(np.diff(codes, prepend=-1))
    starts = [-(2**31), *seconds[changed[1:]].astype(np.int64).tolist()]
    if len(starts) > 1000 or max(map(abs, starts[1:]), default=0) >= 2**31:
        return None
    data = struct.pack(f">4s16x6l{len(starts)}l", b"TZif", 0, 0, 0, len(starts), len(kinds), 1, *starts)
    data += bytes(codes[changed].tolist()) + b"".join(struct.pack(">l2x", int(kind)) for kind in kinds) + b"\0"
    return ZoneInfo.from_file(io.BytesIO(data), key=f"File/{zlib.crc32(data):x}")

"""What the three agents hand to the decoder. It is checked against a schema, and can be edited and given back."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from chatts_mm.endpoint import complaint
from chatts_mm.errors import InputError
from chatts_mm.series import Floats
from chatts_mm.wording import listed

FORMAT_VERSION = 1
MAX_ANCHORS = 5
"""Of those that an agent makes."""

Report = Literal["rise", "fall", "steady", "plan"]
Kind = Literal["band", "level", "reach", "limit", "factor", "offset"]


class Span(NamedTuple):
    """Steps of the forecast, from 1 and both included. An event may fill only a `share` of a long step."""

    first: Annotated[int, Field(ge=1)]
    last: Annotated[int, Field(ge=1)]
    share: Annotated[float, Field(gt=0, le=1)] = 1.0


def spans_of(cover: Floats) -> tuple[Span, ...]:
    edges = np.flatnonzero(np.diff(np.r_[0, cover, 0])).tolist()
    return tuple(Span(a + 1, b, float(cover[a])) for a, b in pairwise(edges) if cover[a])


class Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")


class Stretch(Checked):
    """Some steps of some `series`; of all, if none is named. `words` say where it comes from."""

    spans: tuple[Span, ...] = Field(min_length=1)
    series: tuple[str, ...] = ()
    words: str = ""

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if any(span.first > span.last for span in self.spans):
            raise ValueError("its first step is after its last")
        return self

    def cover(self, horizon: int) -> Floats:
        cover = np.zeros(horizon)
        for first, last, share in self.spans:
            cover[first - 1 : last] = share
        return cover

    def concerns(self, name: str) -> bool:
        return not self.series or name in self.series

    def meets(self, other: "Stretch") -> bool:
        shared = not self.series or any(map(other.concerns, self.series))
        return shared and any(a.first <= b.last and b.first <= a.last for a in self.spans for b in other.spans)


class Anchor(Stretch):
    """From `low` to `high`: values, or a `factor` or an `offset` on the no-text forecast.

    Values bend the steps beside a `band` too, hold for just the steps of a `level`, are approached gradually by the
    last step of a `reach`, and cut the paths off at a `limit`. `confidence` is the share of the paths that obey.
    """

    kind: Kind = "band"
    low: float
    high: float
    confidence: float = Field(default=1.0, ge=0, le=1)
    every: float | None = Field(default=None, gt=0)
    """A factor or an offset builds up again in each run of this many steps."""

    @model_validator(mode="after")
    def _is_a_band(self) -> Self:
        if not self.low <= self.high or self.low == math.inf or self.high == -math.inf:
            raise ValueError("low and high must be numbers, and low must not be above high")
        if self.kind != "limit" and not math.isfinite(self.high - self.low):
            raise ValueError("only a limit may be open on one side")
        return self


class Lean(Stretch):
    """A change of unstated size."""

    direction: Literal["up", "down", "volatile"]
    strength: Literal["slight", "", "steep"] = ""


class Finding(Checked):
    """What the documents of one step report. Step 0 is the last point of the history, and -1 the one before."""

    step: int = Field(le=0)
    report: Report
    quote: str
    time: str = ""


class Guidance(Checked):
    """Steps of the history with no `evidence` had no event."""

    evidence: tuple[Finding, ...] = ()
    scenario: str = ""
    leans: tuple[Lean, ...] = ()
    anchors: tuple[Anchor, ...] = ()
    notes: tuple[str, ...] = ()
    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)

    def to_dict(self) -> dict[str, Any]:
        """For JSON, where an open limit is "Infinity"."""
        return dict(json.loads(self.model_dump_json()))

    def adding(self, anchors: Sequence[Anchor]) -> "Guidance":
        return self.model_copy(update={"anchors": (*self.anchors, *anchors)})

    def check(self, names: Sequence[str], horizon: int) -> None:
        for stretch in (*self.anchors, *self.leans):
            if unknown := [name for name in stretch.series if name not in names]:
                raise InputError(f'An anchor names "{unknown[0]}", but the series are {listed(names)}.')
            if (step := max(span.last for span in stretch.spans)) > horizon:
                raise InputError(f"An anchor reaches step {step}, past the horizon of {horizon}. Forecast further.")
        for one, other in combinations([anchor for anchor in self.anchors if anchor.kind == "band"], 2):
            apart = one.high < other.low or other.high < one.low
            if apart and one.meets(other) and one.confidence + other.confidence > 1:
                bands = " and ".join(f"{band.low:g} to {band.high:g}" for band in (one, other))
                raise InputError(f"Two anchors hold the same step to {bands}. Drop one, or widen them.")


def read_guidance(source: Guidance | Mapping[str, Any] | str | Path) -> Guidance:
    """From itself, its dictionary, or a JSON file."""
    try:
        if isinstance(source, str | Path):
            return Guidance.model_validate_json(Path(source).read_text(encoding="utf-8-sig"))
        return Guidance.model_validate(source)
    except (OSError, UnicodeError) as error:
        raise InputError(f"Could not read the guidance in {source}: {error}") from error
    except ValidationError as error:
        raise InputError(f"The guidance is not valid: {complaint(error)}.") from error


def _anchor(given: Any, series: tuple[str, ...]) -> Anchor:
    if isinstance(given, Anchor):
        return given.model_copy(update={"series": series or given.series})
    try:
        step, low, high, *rest = given
        (confidence,) = rest or (1.0,)
        first, last = step if isinstance(step, Iterable) else (step, step)
        kind: Kind = "limit" if math.isinf(low) or math.isinf(high) else "band"
        return Anchor(spans=(Span(first, last),), series=series, kind=kind, low=low, high=high, confidence=confidence)
    except (TypeError, ValueError, OverflowError) as error:
        cause = (
            complaint(error).replace("spans.0.", "the ")
            if isinstance(error, ValidationError)
            else "it has the wrong form"
        )
        raise InputError(
            f"{given!r} is not an anchor: {cause}. Give a list of (step, low, high) or (step, low, high, confidence). "
            "Step 1 is the first future point, a step may be a (first, last) range, and confidence is from 0 to 1."
        ) from error


def _items(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, Anchor) else [given]


def read_anchors(given: Iterable[Any] | Mapping[str, Iterable[Any]] | None, names: Sequence[str]) -> list[Anchor]:
    """A list, or one for each name. With several series, a plain tuple could mean any of them."""
    if isinstance(given, Mapping):
        return [_anchor(one, (name,)) for name, some in given.items() for one in _items(some)]
    items = [] if given is None else _items(given)
    if len(names) > 1 and not all(isinstance(one, Anchor) for one in items):
        raise InputError(f'Say which series the anchors are for, as in {{"{names[0]}": [...]}}, or give one series.')
    return [_anchor(one, ()) for one in items]

"""What a measurement returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from chatts_mm.series import SeriesSet

if TYPE_CHECKING:
    from chatts_mm.detection.report import Report
    from chatts_mm.forecasting.forecast import Forecast
    from chatts_mm.generation.generated import Generated
    from chatts_mm.measure.options import Option

Fields = dict[str, str]


@dataclass(frozen=True)
class Evidence:
    """One measured fact. `extent` is the (first, last) position measured over, and `marks` are those found."""

    operation: str
    series: str
    span: str
    value: float | str | None
    unit: str | None = None
    marks: tuple[tuple[int, int], ...] = ()
    extent: tuple[int, int] | None = None
    call: str = ""


@dataclass
class Result:
    """The model is shown the verdict. It refers to `fields` and to `rows`, and the runtime prints them.

    `notes` are caveats, as whole sentences, that follow the answer.
    """

    verdict: str
    fields: Fields = field(default_factory=dict)
    rows: list[Fields] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    series: "Generated | Forecast | None" = None
    data: SeriesSet | None = None
    """The conversation's data from now on, if `series` joined it."""
    promised: tuple[str, ...] = ()
    """The references and words that the verdict promises, so that the sentence cannot end without them."""
    closing: str = "."
    """What follows the rows, where there are promises. A model that may not stop, and has no way on, would ramble."""
    report: "Report | None" = None
    option: "Option | None" = None
    """The answer, if the question offered a choice."""


class Refusal(Exception):
    """The data cannot answer the call. The result says why."""

    def __init__(self, verdict: str, **fields: str) -> None:
        super().__init__(verdict)
        self.result = Result(verdict, fields)


def yes_or_no(holds: bool) -> str:
    return "yes" if holds else "no"

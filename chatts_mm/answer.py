"""An answer, with the measurements behind it."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from chatts_mm.measure.result import Evidence
from chatts_mm.series import SeriesSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class Answer:
    data: SeriesSet = field(repr=False)
    text: str = ""
    evidence: list[Evidence] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    """What the model asked the runtime for, including what the data could not answer."""
    series: None = None
    """What was generated, edited or forecast in this turn. No route makes a series in this version."""

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "evidence": [asdict(fact) for fact in self.evidence], "calls": self.calls}

    def plot(self) -> "Figure":
        """The series that the answer concerns, with the evidence marked."""
        from chatts_mm.plotting import plot_evidence

        return plot_evidence(self.data, self.evidence)

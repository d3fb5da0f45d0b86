"""An answer, with the measurements behind it."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from chatts_mm.measure.result import Evidence
from chatts_mm.series import SeriesSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from chatts_mm.detection.report import Report
    from chatts_mm.forecasting.forecast import Forecast
    from chatts_mm.generation.generated import Generated


@dataclass
class Answer:
    data: SeriesSet = field(repr=False)
    text: str = ""
    evidence: list[Evidence] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    """What the model asked the runtime for, including what the data could not answer."""
    series: "Generated | Forecast | None" = field(default=None, repr=False)
    """What was generated, edited or forecast in this turn."""
    report: "Report | None" = field(default=None, repr=False)
    """If it looked for anomalies: the scores, and the incidents that it names."""
    prompt_tokens: int = field(default=0, repr=False)
    """Of the first prompt that the model saw for it, patch tokens included."""

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        said = {"text": self.text, "evidence": [asdict(fact) for fact in self.evidence], "calls": self.calls}
        return said | ({"series": self.series.to_dict()} if self.series else {})

    def plot(self) -> "Figure":
        """The series that the answer concerns, with the evidence marked; or those that it made."""
        from chatts_mm.plotting import plot_evidence

        return self.series.plot() if self.series else plot_evidence(self.data, self.evidence)

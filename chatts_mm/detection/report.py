"""A detection as users get it, which can tell and plot itself."""

from typing import TYPE_CHECKING

from chatts_mm.detection.dossier import Dossier
from chatts_mm.detection.telling import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Report(Dossier):
    def __str__(self) -> str:
        return "\n".join((listing(self), *self.notes))

    def plot(self) -> "Figure":
        """The series with their incidents marked, above the score and its threshold."""
        from chatts_mm.detection.chart import incident_chart

        return incident_chart(self)

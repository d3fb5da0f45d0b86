"""How much each point stands out, for ranking. Whether it is an incident is decided apart from this."""

import numpy as np

from chatts_mm.detection.views import Residuals, View
from chatts_mm.series import Floats


def salience(residuals: Residuals, views: list[View]) -> Floats:
    far = np.abs(residuals.values - residuals.level) / np.sqrt(residuals.spread) / views[0].limits.usual
    near = np.abs(residuals.values - residuals.near) / np.sqrt(residuals.spread) / views[1].limits.usual
    wide = np.zeros(len(far))
    for view in views[2:]:
        excess = np.abs(view.statistic) / np.maximum(view.limits.usual, view.limits.up / 4) - 2
        wide[view.centres] = np.maximum(wide[view.centres], excess)
    return np.asarray((far + near) / 2 + wide)

"""One series' forecast as the decoder sees it: its normalised history, then its future as the prior's normal scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chatts_mm.diffusion.conditions import GUIDES, HISTORY, Brief
from chatts_mm.diffusion.scaling import Scaling
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.forecasting.fan import Fan
from chatts_mm.forecasting.guidance import Guidance
from chatts_mm.forecasting.leaning import changes_of, lean_of, sentence_for
from chatts_mm.series import Floats

HORIZONS = (8, 16, 24, 48, 96)
"""The lengths of future that the decoder draws. A longer one is drawn at every second step, or every third."""
_LARGEST = 6.0


@dataclass(frozen=True)
class Told:
    """What text says of one series."""

    scenario: str = ""
    lean: Floats | None = None
    """(horizon,): positive where the scenario expects a rise, negative where a fall."""
    evidence: Sequence[tuple[int, str, str]] = ()
    """Steps before the origin (0 is the last point), each with what was reported and the words."""

    def __bool__(self) -> bool:
        return bool(self.scenario or self.evidence)


def told_of(guidance: Guidance, name: str, horizon: int) -> Told:
    """The decoder hears only what the anchors do not already state, or a change would count twice."""
    changes = changes_of([lean for lean in guidance.leans if lean.concerns(name)], horizon)
    whole = len(changes) == len(guidance.leans) and (changes or not guidance.anchors)
    evidence = [(-finding.step, finding.report, finding.quote) for finding in guidance.evidence]
    return Told((whole and guidance.scenario) or sentence_for(changes), lean_of(changes), evidence)


@dataclass(frozen=True, eq=False)
class Frame:
    history: Floats
    fan: Fan

    @property
    def horizon(self) -> int:
        return len(self.fan.median)

    @property
    def stride(self) -> int:
        return -(-self.horizon // HORIZONS[-1])

    @property
    def steps(self) -> np.typing.NDArray[np.intp]:
        """The future steps that are drawn. The last is repeated up to a length that the decoder knows."""
        size = next(size for size in HORIZONS if size * self.stride >= self.horizon)
        return np.minimum(np.arange(size) * self.stride, self.horizon - 1)

    def spread_out(self, drawn: Floats) -> Floats:
        """From the drawn steps, along the last axis, to every step."""
        place = np.arange(self.horizon) / self.stride
        below = place.astype(int)
        above = np.minimum(below + 1, drawn.shape[-1] - 1)
        return np.asarray(drawn[..., below] + (drawn[..., above] - drawn[..., below]) * (place - below))

    def brief(self, told: Told) -> Brief:
        past = np.r_[np.full(HISTORY, np.nan), self.history[:: -self.stride][::-1]][-HISTORY:]
        scaling = Scaling.of(past if np.isfinite(past).any() else self.history)
        seen = bridge_gaps(scaling.inward(past)) if np.isfinite(past).any() else np.zeros(HISTORY)
        steps, blank = self.steps, np.zeros(HISTORY)
        lean = np.r_[blank, np.zeros(len(steps)) if told.lean is None else told.lean[steps]]
        outlook = (
            np.r_[np.isfinite(past), np.zeros(len(steps))],
            np.r_[seen, scaling.inward(self.fan.median[steps])].clip(-_LARGEST, _LARGEST) / 2,
            np.r_[blank, np.log((self.fan.spread[steps] / scaling.scale).clip(0.01, 20))],
            np.r_[blank, self.fan.skew[steps]] * 2,
            lean,
        )
        guides = np.zeros((1, len(GUIDES), len(lean)), np.float32)
        guides[0, GUIDES.index("event")] = lean
        evidence = [(HISTORY - 1 - back // self.stride, *said) for back, *said in told.evidence if back < HISTORY]
        return Brief(
            told.scenario,
            guides=guides,
            observed=np.r_[seen.clip(-_LARGEST, _LARGEST), np.full(len(steps), np.nan)][None],
            outlook=np.array(outlook, np.float32),
            evidence=evidence,  # type: ignore[arg-type]
        )

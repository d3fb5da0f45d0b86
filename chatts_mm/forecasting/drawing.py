"""From one series' prior and the guidance to its quantiles and paths: the decoder, then the anchors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from chatts_mm.dice import Dice
from chatts_mm.diffusion.blending import BLEND_STEPS
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.forecasting.anchoring import blended, obeying
from chatts_mm.forecasting.bounds import Bounds
from chatts_mm.forecasting.briefing import Frame, Told, told_of
from chatts_mm.forecasting.fan import LEVELS, Fan
from chatts_mm.forecasting.guidance import Anchor, Guidance
from chatts_mm.forecasting.paths import BLOCK, DRAFT_STEPS, draw_scores, steered
from chatts_mm.series import Floats, Series


@dataclass(frozen=True)
class Drawing:
    seed: int = 0
    steps: tuple[int, int] = (DRAFT_STEPS, BLEND_STEPS)
    """Of drafting and of blending. With no drafting, the steps of a path are independent."""
    trust: float = 1.0
    """How much of the decoder's response to the text is kept."""


@dataclass(frozen=True, eq=False)
class Draws:
    """Paths come in blocks, so none depends on how many are wanted. Nothing is drawn until it is needed."""

    decoder: Callable[[], Decoder]
    series: Series
    prior: Fan
    guidance: Guidance
    drawing: Drawing

    @cached_property
    def fan(self) -> Fan:
        """Steps that no anchor moves keep their exact quantiles."""
        if not self._anchors:
            return self._steered
        free, paths = self._block(0)
        return Fan(np.where((paths != free).any(0), np.quantile(paths, LEVELS, axis=0), self._steered.quantiles))

    def paths(self, count: int) -> Floats:
        """(count, horizon)"""
        return np.concatenate([self._block(number)[1] for number in range(-(-count // BLOCK))])[:count]

    @cached_property
    def _anchors(self) -> list[Anchor]:
        """Relative changes come first, as they are relative to the no-text forecast. A band holds over all."""
        own = [anchor for anchor in self.guidance.anchors if anchor.concerns(self.series.name)]
        return sorted(own, key=lambda one: ("offset", "factor", "reach", "level", "limit", "band").index(one.kind))

    @cached_property
    def _bounds(self) -> Bounds:
        return Bounds.of(self.series)

    @cached_property
    def _told(self) -> Told:
        return told_of(self.guidance, self.series.name, len(self.prior.median))

    @cached_property
    def _steered(self) -> Fan:
        fan, trust = self.prior, self.drawing.trust
        if self._told and trust:
            fan = steered(self.decoder(), Frame(self.series.values, fan), self._told, trust)
        return Fan(self._bounds.plausible(fan.quantiles))

    def _block(self, number: int) -> tuple[Floats, Floats]:
        """Its paths before the anchors, and after."""
        dice = Dice(f"forecast {self.drawing.seed} {self.series.name} {number}")
        decoder, frame, (drafting, blending) = self.decoder(), Frame(self.series.values, self.prior), self.drawing.steps
        scores = draw_scores(decoder, frame, self._told, dice, drafting, even=not number)
        paths = free = self._bounds.plausible(self._steered.values(scores))
        held = np.zeros(frame.horizon, bool)
        for anchor in self._anchors:
            before, paths = paths, obeying(paths, anchor, dice)
            held |= anchor.cover(frame.horizon) > 0
            if anchor.kind == "band":
                joined = blended(decoder, replace(frame, fan=self._steered), self._told, before, paths, dice, blending)
                paths = np.where(held, paths, self._bounds.clipped(joined))
            elif anchor.kind in ("factor", "offset"):
                paths = self._bounds.clipped(paths)
        return free, paths

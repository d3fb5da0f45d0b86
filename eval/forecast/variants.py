"""The forecast with an agent left out, or with wrong anchors put in."""

from chatts_mm.dice import Dice
from chatts_mm.forecasting.drawing import Drawing
from chatts_mm.forecasting.fan import Fan
from chatts_mm.forecasting.forecaster import Forecaster
from chatts_mm.forecasting.guidance import Anchor, Guidance, Span
from chatts_mm.series import Floats, Series

_WRONG, _WRONG_CONFIDENCE = 2, 0.9
MARGINS_ONLY = Drawing(steps=(0, 0))
"""The order of the paths does not change their quantiles, so it need not be drawn."""


def _wrong_anchors(prior: Fan, dice: Dice) -> list[Anchor]:
    """Single steps, moved by two to four spreads either way."""
    steps = dice.sample(range(len(prior.median)), _WRONG)
    moves = [(step + 1, dice.sign() * dice.uniform(2, 4) * prior.spread[step]) for step in steps]
    return [
        Anchor(spans=(Span(s, s),), kind="offset", low=by, high=by, confidence=_WRONG_CONFIDENCE) for s, by in moves
    ]


def variants(forecaster: Forecaster, series: Series, prior: Fan, guidance: Guidance, dice: Dice) -> dict[str, Floats]:
    """Each variant's quantiles."""
    wanted = {
        "ours": guidance,
        "without evidence": guidance.model_copy(update={"evidence": ()}),
        "without scenario": guidance.model_copy(update={"scenario": "", "leans": ()}),
        "without anchors": guidance.model_copy(update={"anchors": ()}),
        "with wrong anchors": guidance.adding(_wrong_anchors(prior, dice)),
    }
    drawn = {one: forecaster.draws(series, prior, one, MARGINS_ONLY).fan.quantiles for one in set(wanted.values())}
    return {name: drawn[one] for name, one in wanted.items()}

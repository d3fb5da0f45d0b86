"""A forecast in words. Every figure is read from its quantiles and paths."""

import numpy as np

from chatts_mm.forecasting.forecast import Forecast
from chatts_mm.forecasting.guidance import Anchor, Stretch
from chatts_mm.measure.printing import quantity, rounded
from chatts_mm.wording import counted, listed, number

_SHOWN = 3


def interval(low: float, middle: float, high: float, unit: str | None) -> str:
    low, middle, high = (rounded(value, high - low) for value in (low, middle, high))
    width = high - low
    return f"{quantity(middle, unit, width)} (80% range {number(low, width)} to {number(high, width)})"


def steps_said(forecast: Forecast, first: int, last: int) -> str:
    if first == last:
        return forecast.when(first)
    return "from {} to {}".format(*(forecast.when(step).partition(" ")[2] for step in (first, last)))


def _where(forecast: Forecast, stretch: Stretch) -> str:
    spans = [
        steps_said(forecast, first, last) + (f" for {share:.0%} of it" if share < 1 else "")
        for first, last, share in stretch.spans
    ]
    return listed(spans, _SHOWN)


def _anchor(forecast: Forecast, anchor: Anchor) -> str:
    low, high = (
        rounded(bound, anchor.high - anchor.low) if np.isfinite(bound) else bound for bound in (anchor.low, anchor.high)
    )
    band = (
        number(low, high - low) + (f" to {number(high, high - low)}" if high > low else "")
        if np.isfinite(high - low)
        else ""
    )
    limit = band or (f"at most {number(high)}" if np.isfinite(high) else f"at least {number(low)}")
    forms = {"factor": f"{band} times the no-text forecast", "offset": f"a change of {band}", "limit": limit}
    what = "zero" if anchor.kind == "factor" and not anchor.high else forms.get(anchor.kind, band)
    if anchor.every:
        what += f", again every {counted(rounded(anchor.every, 0), 'step')},"
    where = _where(forecast, anchor)
    if anchor.kind == "reach":
        what, where = f"reaching {band}", forecast.when(anchor.spans[-1].last)
    doubt = f", in {anchor.confidence:.0%} of the paths" if anchor.confidence < 1 else ""
    return f"{what} {where}{doubt}"


def _outcome(forecast: Forecast, stretch: Stretch) -> str:
    """What it comes to, if it concerns one series."""
    concerned = [i for i, name in enumerate(forecast.names) if stretch.concerns(name)]
    if len(concerned) != 1:
        return ""
    steps, unit = stretch.cover(forecast.horizon) > 0, forecast.history.data[concerned[0]].unit
    moved, usual = (float(fans[concerned[0]].median[steps].mean()) for fans in (forecast.fans, forecast.priors))
    said = [quantity(rounded(value, abs(moved - usual)), unit, abs(moved - usual)) for value in (moved, usual)]
    return f" The median then {'is' if steps.sum() == 1 else 'averages'} {said[0]}, against {said[1]} with no text."


def assumptions(forecast: Forecast) -> list[str]:
    """What the agents or the user put in, a sentence for each."""
    guidance = forecast.guidance
    said: list[tuple[Stretch, str]] = [(anchor, _anchor(forecast, anchor)) for anchor in guidance.anchors]
    said += [
        (lean, f"{' '.join(filter(None, (lean.strength, lean.direction)))} {_where(forecast, lean)}, of no stated size")
        for lean in guidance.leans
    ]
    lines = [
        f"Assumed{f' for {listed(one.series)}' * bool(one.series)}: {text}{f' ({one.words})' * bool(one.words)}."
        + _outcome(forecast, one)
        for one, text in said
    ]
    if guidance.scenario:
        lines.insert(0, f"Scenario: {guidance.scenario}")
    if guidance.evidence:
        latest = max(guidance.evidence, key=lambda finding: finding.step)
        lines.append(
            f"Documents report something at {counted(len(guidance.evidence), 'step')}. The latest "
            f'({", ".join(filter(None, (latest.time, latest.report)))}): "{latest.quote}"'
        )
    return lines

"""A forecast from start to end: the prior, the agents, the decoder, then the anchors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path

import numpy as np

from chatts_mm.dice import Dice
from chatts_mm.diffusion.blending import BLEND_STEPS
from chatts_mm.diffusion.decoder import Decoder, load_decoder
from chatts_mm.documents import Documents
from chatts_mm.encoders.once import built_once
from chatts_mm.encoders.text import SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.forecasting import COUNT, gpt4mts
from chatts_mm.forecasting.agents import changes_of
from chatts_mm.forecasting.anchoring import blended, obeying
from chatts_mm.forecasting.briefing import Frame, Told
from chatts_mm.forecasting.case import Agents, Case, bags_of
from chatts_mm.forecasting.fan import Fan
from chatts_mm.forecasting.fitted import Fitted
from chatts_mm.forecasting.forecast import Forecast
from chatts_mm.forecasting.guidance import Anchor, Guidance
from chatts_mm.forecasting.history import History
from chatts_mm.forecasting.leaning import lean_of, sentence_for
from chatts_mm.forecasting.paths import DRAFT_STEPS, draw_scores, steered
from chatts_mm.forecasting.prior import LEVELS, Prior
from chatts_mm.generation.axis import MAX_POINTS
from chatts_mm.measure.counters import falls, is_counter
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.names.resolve import NameResolver
from chatts_mm.measure.printing import counted
from chatts_mm.series import Floats, Series

MAX_VALUES = 100_000_000


@dataclass(frozen=True)
class Texts:
    """What is known beside the numbers. A `guidance` takes the agents' place."""

    scenario: str = ""
    documents: Documents | None = None
    anchors: Sequence[Anchor] = ()
    guidance: Guidance | None = None
    restated: Call | None = None
    names: NameResolver | None = None


@dataclass(frozen=True)
class Drawing:
    count: int = COUNT
    seed: int = 0
    steps: tuple[int, int] = (DRAFT_STEPS, BLEND_STEPS)
    """Of drafting and of blending. With no drafting, the steps of a path are independent."""
    trust: float = 1.0
    """How much of the decoder's response to the text is kept."""


def check_size(horizon: object, count: object, variables: int) -> None:
    if isinstance(horizon, bool) or not isinstance(horizon, Integral) or not 1 <= int(horizon) <= MAX_POINTS:
        raise InputError(f"The horizon must be a whole number of steps from 1 to {MAX_POINTS:,}; {horizon} is not.")
    if not isinstance(count, Integral) or int(count) < 1:
        raise InputError(f"The count of paths must be a whole number of at least 1; {count} is not.")
    if max(int(count), COUNT) * variables * int(horizon) > MAX_VALUES:
        raise InputError(f"The paths may hold {MAX_VALUES:,} values in all. Ask for fewer paths, series or steps.")


def told_of(guidance: Guidance, name: str, horizon: int) -> Told:
    """The decoder hears only what the anchors do not already state, or a change would count twice."""
    changes = changes_of([lean for lean in guidance.leans if lean.concerns(name)], horizon)
    whole = len(changes) == len(guidance.leans) and (changes or not guidance.anchors)
    evidence = [(-finding.step, finding.report, finding.quote) for finding in guidance.evidence]
    return Told((whole and guidance.scenario) or sentence_for(changes), lean_of(changes), evidence)


def bounds_of(series: Series) -> tuple[float, float]:
    """Values that rest on zero stay above it, and a percentage stays under 100."""
    valid = series.values[np.isfinite(series.values)]
    floored = valid.min() == 0 and (valid == 0).sum() > 2
    return 0.0 if floored else -np.inf, 100.0 if series.unit == "%" and valid.max() <= 100 else np.inf


def plausible(series: Series, futures: Floats) -> Floats:
    """Within the series' bounds, along the last axis. A counter that has never fallen does not start to."""
    valid = series.values[np.isfinite(series.values)]
    if is_counter(series) and not len(falls(valid)):
        futures = np.maximum.accumulate(np.maximum(futures, valid[-1]), axis=-1)
    return futures.clip(*bounds_of(series))


class Forecaster:
    """`folder` gives the checkpoint. One that was fitted to someone's series brings its own base forecast."""

    def __init__(self, agents: Agents, embed: SentenceEncoder, folder: Callable[[], Path]) -> None:
        self.agents, self.embed, self.prior, self._folder = agents, embed, Prior(), folder

    @built_once
    def decoder(self) -> Decoder:
        own = load_decoder(self._folder(), self.embed)
        return own if own.config.forecasts else load_decoder(None, self.embed)

    @built_once
    def fitted(self) -> Fitted | None:
        return Fitted.load(self._folder())

    @built_once
    def _gpt4mts(self) -> gpt4mts.GPT4MTS | None:
        return gpt4mts.GPT4MTS.load(self._folder()) if (self._folder() / gpt4mts.CONFIG_FILE).exists() else None

    def forecast(
        self, history: History, horizon: int, texts: Texts, drawing: Drawing, agents: Agents | None = None
    ) -> Forecast:
        check_size(horizon, drawing.count, len(history.data))
        given = (texts.guidance or Guidance()).adding(texts.anchors)
        given.check(history.data.names, horizon)
        times, notes = history.ahead(horizon), list(history.notes)
        priors = self._priors(history, horizon, texts.documents, notes)
        if texts.guidance is None:
            names = texts.names or NameResolver(history.data, self.embed)
            bags = bags_of(texts.documents, history, self.embed) if texts.documents else {}
            case = Case(history, horizon, priors, names, bags, texts.scenario, texts.restated)
            given = (agents or self.agents).guide(case).adding(texts.anchors)
        if self.fitted and not texts.scenario and texts.guidance is None:
            drawing = replace(drawing, trust=self.fitted.trust)
        if texts.documents:
            notes += texts.documents.notices
            if late := len(texts.documents) - len(history.known(texts.documents)):
                notes.append(f"Did not read {counted(late, 'document')} dated after the history's end.")
        drawn = [self.draw(one, prior, given, drawing) for one, prior in zip(history.data, priors, strict=True)]
        samples = np.stack([paths[: drawing.count] for paths, _ in drawn], axis=1)
        fans, notes = tuple(fan for _, fan in drawn), [*notes, *given.notes]
        return Forecast(history, samples, fans, tuple(priors), given, times, tuple(dict.fromkeys(notes)))

    def _priors(self, history: History, horizon: int, documents: Documents | None, notes: list[str]) -> list[Fan]:
        if self._gpt4mts:
            known = documents and history.known(documents)
            quantiles = self._gpt4mts.quantiles(history.data, known, horizon, LEVELS)
        elif self.fitted and not (misfit := self.fitted.misfit(history, horizon)):
            quantiles = self.fitted.quantiles(self.prior, history, horizon)
        else:
            notes += [f"The fitted correction was not used: {misfit}."] if self.fitted else []
            quantiles = self.prior.quantiles(list(history.values), horizon)
        return [Fan(plausible(one, levels)) for one, levels in zip(history.data, quantiles, strict=True)]

    def draw(self, series: Series, prior: Fan, guidance: Guidance, drawing: Drawing) -> tuple[Floats, Fan]:
        """At least 64 paths, and their quantiles. Steps that no anchor moves keep their exact quantiles."""
        horizon, bounds = len(prior.median), bounds_of(series)
        dice, told = Dice(f"forecast {drawing.seed} {series.name}"), told_of(guidance, series.name, horizon)
        frame = Frame(series.values, prior)
        fan = Fan(plausible(series, steered(self.decoder, frame, told, drawing.trust).quantiles))
        scores = draw_scores(self.decoder, frame, told, max(drawing.count, COUNT), dice, drawing.steps[0])
        paths = free = plausible(series, fan.values(scores))
        held = np.zeros(horizon, bool)
        for anchor in sorted((a for a in guidance.anchors if a.concerns(series.name)), key=_precedence):
            before, paths = paths, obeying(paths, anchor, dice)
            held |= anchor.cover(horizon) > 0
            if anchor.kind == "band":
                joined = blended(self.decoder, replace(frame, fan=fan), told, before, paths, dice, drawing.steps[1])
                paths = np.where(held, paths, joined.clip(*bounds))
            elif anchor.kind in ("factor", "offset"):
                paths = paths.clip(*bounds)
        moved = np.quantile(paths, LEVELS, axis=0)
        return paths, Fan(np.where((paths != free).any(0), moved, fan.quantiles))


def _precedence(anchor: Anchor) -> int:
    """Relative changes come first, as they are relative to the no-text forecast. A band holds over all."""
    return ("offset", "factor", "reach", "level", "limit", "band").index(anchor.kind)

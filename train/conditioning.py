"""Training ScenarioDiff's conditioning, with the rest of the decoder frozen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from chatts_mm.data_gen.futures import draw_process, with_evidence, with_scenario
from chatts_mm.dice import Dice
from chatts_mm.diffusion.conditions import HISTORY, Brief
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.diffusion.scenario import ScenarioConditioning
from chatts_mm.forecasting.briefing import HORIZONS, Frame, Told
from chatts_mm.forecasting.fan import Fan
from chatts_mm.forecasting.prior import Prior
from chatts_mm.series import Floats
from chatts_mm.train.diffusion import fit_decoder
from chatts_mm.train.recipe import ForecastStage
from chatts_mm.writing import whole_file

_GROUP = 50
_WILDEST = 4.0


@dataclass(frozen=True, eq=False)
class Window:
    """A past forecast and what came true, as the prior's normal scores. Without `told`, evidence is made up."""

    history: Floats
    fan: Fan
    scores: Floats
    told: Told | None = None


def synthetic_windows(count: int, seed: int, folder: Path) -> list[Window]:
    """The prior's forecasts take the longest, so `folder` keeps them."""
    prior, windows = Prior(), []
    folder.mkdir(parents=True, exist_ok=True)
    for group in tqdm(range(-(-count // _GROUP)), desc="priors", disable=None):
        dice = Dice(f"futures {seed} {group}")
        length, horizon = dice.choice((16, 32, 48, 64, 96, 128, 192)), dice.choice((16, 32, 48, 48, 96))
        series = np.stack([draw_process(dice, length + horizon) for _ in range(_GROUP)])
        if not (kept := folder / f"priors-{seed}-{group}.npy").exists():
            with whole_file(kept) as draft:
                np.save(draft, prior.quantiles(list(series[:, :length]), horizon))
        for values, fan in zip(series, map(Fan, np.load(kept)), strict=True):
            windows += [Window(values[:length], fan, fan.scores(values[length:]))] * bool(fan.spread.min() > 0)
    return windows


def _example(dice: Dice, window: Window, horizon: int) -> tuple[Floats, Brief]:
    sign = 1 if window.told is not None else dice.sign()
    history, scores = sign * window.history, (sign * window.scores[:horizon]).clip(-_WILDEST, _WILDEST)
    frame, told = Frame(history, Fan((sign * window.fan.quantiles[:, :horizon])[::sign])), window.told or Told()
    if window.told is None and dice.chance(0.4):
        told, scores = with_evidence(dice, history, scores)
    elif dice.chance(0.25):
        told = Told()
    if not told.scenario and dice.chance(0.5):
        told, scores = with_scenario(dice, told, scores)
    brief = frame.brief(told)
    assert brief.observed is not None
    return np.r_[brief.observed[0, :HISTORY], scores[frame.steps]][None], brief


def _draw(windows: Sequence[Window], rows: int, dice: Dice) -> tuple[Floats, Sequence[Brief]]:
    longest = max(len(window.scores) for window in windows)
    horizon = dice.choice(sorted({min(size, longest) for size in HORIZONS}))
    drawn = dice.choices([window for window in windows if len(window.scores) >= horizon], k=rows)
    series, briefs = zip(*(_example(dice, window, horizon) for window in drawn), strict=True)
    return np.stack(series), briefs


def fit_conditioning(
    decoder: Decoder, windows: Sequence[Window], stage: ForecastStage, folder: Path, seed: int
) -> None:
    """From scratch on synthetic series; on someone's own, from the conditioning that the decoder has."""
    denoiser = decoder.denoiser.requires_grad_(False)
    if denoiser.scenario is None or stage.synthetic:
        denoiser.config = replace(denoiser.config, forecasts=True)
        denoiser.scenario = ScenarioConditioning(denoiser.config).to(denoiser.mixer.device)
    denoiser.scenario.requires_grad_(True)
    decoder.features.learn(words for window in windows if window.told for _, _, words in window.told.evidence)
    fit_decoder(decoder, partial(_draw, windows, stage.batch_rows), stage, folder, seed)

"""Fitting GPT4MTS to series and their documents."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from chatts_mm.documents import Documents, Positions
from chatts_mm.encoders.text import SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.forecasting.gpt4mts import ERROR_LEVELS, GPT4MTS, error_scales, offsets, point_forecasts
from chatts_mm.forecasting.gpt4mts_network import BACKBONE, LAYERS, PATCH, GPT4MTSConfig, Network
from chatts_mm.forecasting.gpt4mts_windows import Track, Windows, tracks, usable_origins, usual_spread
from chatts_mm.precision import has_fast_bf16
from chatts_mm.series import Floats, Series, SeriesSet

STEPS, BATCH = 200, 32
_RATES = {"gpt": 5e-3, "embed": 5e-3, "head": 3e-4, "prompter": 5e-4}
_CHECK_STEPS, _PATIENCE = 25, 4
_VALIDATION_SHARE, _VALIDATION_WINDOWS = 0.2, 640
_FEWEST_WINDOWS, _FEWEST_ERRORS = 8, 200
_LOOKBACKS = (15, 96)


@dataclass(frozen=True)
class Split:
    """A track's points before `training` are trained on, and those from there to `validation` are validated on."""

    training: int
    validation: int


def fit_gpt4mts(
    data: SeriesSet,
    documents: Documents | None,
    horizon: int,
    lookback: int | None = None,
    seed: int = 0,
    *,
    backbone: str | Path = BACKBONE,
    layers: int = LAYERS,
    steps: int = STEPS,
    encoder: SentenceEncoder | None = None,
) -> GPT4MTS:
    """One network for all the variables. The last fifth of each stops training early and sizes the intervals.

    The lookback is by default twice the horizon and one, from 15 to 96, and less where the series are short.
    """
    if min(horizon, layers, steps) < 1 or seed < 0:
        raise InputError("The horizon, layers and steps must each be at least 1, and the seed at least 0.")
    if lookback is not None and lookback < PATCH:
        raise InputError(f"The lookback must be at least {PATCH} points, the length of a patch, not {lookback}.")
    splits = [_split(len(series), horizon) for series in data]
    room = (min(split.training for split in splits) - horizon) // 2
    lookback = lookback or max(PATCH, min(int(np.clip(2 * horizon + 1, *_LOOKBACKS)), room))
    for series, split in zip(data, splits, strict=True):
        _check_length(series, split, lookback, horizon)
    encoder = encoder or SentenceEncoder()
    found = tracks(data, documents, encoder)
    pairs = zip(found, splits, strict=True)
    if documents is not None and not any(track.slots[: split.training - horizon].any() for track, split in pairs):
        raise InputError(
            "No document falls in the part of the series that is trained on, which is about its first four fifths. "
            "Check the documents' dates, or fit without them."
        )
    name = str(Path(backbone).resolve() if Path(backbone).is_dir() else backbone)
    text_model = None if documents is None else encoder.model
    config = GPT4MTSConfig(lookback, horizon, name, layers, text_model, max(track.table.shape[1] for track in found))
    return fit_tracks(config, found, splits, seed, steps, encoder)


def _split(length: int, horizon: int) -> Split:
    return Split(length - max(round(length * _VALIDATION_SHARE), horizon + _FEWEST_WINDOWS - 1), length)


def _check_length(series: Series, split: Split, lookback: int, horizon: int) -> None:
    needed = lookback + horizon + _FEWEST_WINDOWS - 1
    if split.training < needed:
        least = next(length for length in range(needed, 3 * needed) if _split(length, horizon).training >= needed)
        raise InputError(
            f'"{series.name}" has {len(series)} points, and fitting GPT4MTS with a lookback of {lookback} and a '
            f"horizon of {horizon} needs {least}. Give a longer series, or shorten the horizon."
        )


def fit_tracks(
    config: GPT4MTSConfig,
    found: Sequence[Track],
    splits: Sequence[Split],
    seed: int,
    steps: int = STEPS,
    encoder: SentenceEncoder | None = None,
) -> GPT4MTS:
    """Minimises the squared error of the tracks, each standardised on its training part."""
    varying = [at for at, split in enumerate(splits) if _varies(found[at].values[: split.training])]
    if not varying:
        raise InputError("The series are constant or empty in the part that is trained on, so there is nothing to fit.")
    found, splits = [found[at] for at in varying], [splits[at] for at in varying]
    seen = [track.values[: split.training] for track, split in zip(found, splits, strict=True)]
    random = np.random.default_rng(seed)
    training = _drawn(found, [(0, split.training) for split in splits], config, steps * BATCH, random)
    spans = [(split.training, split.validation) for split in splits]
    validation = _drawn(found, spans, config, _VALIDATION_WINDOWS, random)
    network = _network(config, training, seed)
    with mixed_precision(network):
        errors = _train(network, training, validation, np.array([np.nanstd(part) for part in seen]), steps, random)
    usual = np.array([usual_spread(part, config.lookback) for part in seen])
    return GPT4MTS(network, _error_quantiles(errors / error_scales(validation, usual)), encoder)


def _varies(values: Floats) -> bool:
    return len(np.unique(values[~np.isnan(values)])) > 1


def _drawn(
    found: Sequence[Track], spans: list[tuple[int, int]], config: GPT4MTSConfig, most: int, random: np.random.Generator
) -> Windows:
    """About `most` of the windows whose horizons lie in each track's span, or all if there are fewer."""
    sizes = config.lookback, config.horizon
    origins = [usable_origins(track.values, *span, *sizes) for track, span in zip(found, spans, strict=True)]
    if (count := sum(map(len, origins))) < _FEWEST_WINDOWS:
        raise InputError(
            "The series have too many gaps to fit GPT4MTS: the first four fifths and the last each need "
            f"{_FEWEST_WINDOWS} stretches of {config.lookback} points that are at least half filled."
        )
    return Windows.cut(found, [random.permutation(at)[: -(-len(at) * most // count)] for at in origins], *sizes)


def _network(config: GPT4MTSConfig, training: Windows, seed: int) -> Network:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = Network(config)
    if network.prompter is not None:
        network.prompter.calibrate(torch.from_numpy(training[:: len(training) // 512 + 1].texts(config.text_width)))
    return network.to("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def mixed_precision(network: Network) -> Iterator[None]:
    """Compute in bf16 where it is fast. The frozen weights are cast once for the while, not at every step."""
    fast = has_fast_bf16()
    frozen = {weight: weight.data for weight in network.parameters() if fast and not weight.requires_grad}
    for weight, exact in frozen.items():
        weight.data = exact.bfloat16()
    try:
        with torch.autocast(network.head.weight.device.type, torch.bfloat16, enabled=fast, cache_enabled=False):
            yield
    finally:
        for weight, exact in frozen.items():
            weight.data = exact


def _train(
    network: Network, training: Windows, validation: Windows, units: Floats, steps: int, random: np.random.Generator
) -> Floats:
    """Leaves the network at its best check, and returns the validation errors there: (windows, horizon)."""
    optimizer, schedule = _optimizer(network, steps)
    best, weights, errors, stale = np.inf, network.fitted_weights(), validation.targets, 0
    batches = tqdm(_batches(len(training), steps, random), desc="Fitting GPT4MTS", disable=None, leave=False)
    for step, rows in enumerate(batches, 1):
        loss = _loss(network, training[rows], units)
        with torch.autocast(loss.device.type, enabled=False):
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
        schedule.step()
        if step % _CHECK_STEPS and step < steps:
            continue
        current = validation.targets - point_forecasts(network, validation)
        if (score := float(np.nanmean((current / units[validation.sources, None]) ** 2))) < best:
            best, weights, errors, stale = score, network.fitted_weights(), current, 0
        elif (stale := stale + 1) == _PATIENCE:
            break
    if not np.isfinite(best):
        raise InputError("Fitting GPT4MTS gave no finite forecast. Check the series for huge or infinite values.")
    network.load_state_dict(weights, strict=False)
    return errors


def _optimizer(network: Network, steps: int) -> tuple[torch.optim.Optimizer, torch.optim.lr_scheduler.LambdaLR]:
    groups = [
        {"params": [weight for weight in part.parameters() if weight.requires_grad], "lr": _RATES[name]}
        for name, part in network.named_children()
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.95), fused=True)
    return optimizer, torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 5, 1, (steps - step) / (0.7 * steps))
    )


def _batches(count: int, steps: int, random: np.random.Generator) -> list[Positions]:
    size = min(BATCH, count)
    order = np.concatenate([random.permutation(count) for _ in range(steps * size // count + 1)])
    return np.split(order[: steps * size], steps)


def _loss(network: Network, windows: Windows, units: Floats) -> Tensor:
    found, unit = offsets(network, windows), units[windows.sources, None]
    targets = torch.from_numpy((windows.targets - windows.histories.mean(axis=1, keepdims=True)) / unit).to(found)
    spreads = torch.from_numpy(windows.histories.std(axis=1, keepdims=True) / unit).to(found)
    return (found * spreads - targets)[~targets.isnan()].square().mean()


def _error_quantiles(errors: Floats) -> Floats:
    """From (windows, horizon) to (levels, horizon). A step with few errors borrows its neighbours'."""
    horizon = errors.shape[1]
    columns = []
    for step in range(horizon):
        for reach in range(horizon):
            near = errors[:, max(step - reach, 0) : step + reach + 1]
            if np.isfinite(near).sum() >= _FEWEST_ERRORS:
                break
        columns.append(np.nanquantile(near, ERROR_LEVELS))
    return np.stack(columns, axis=1)

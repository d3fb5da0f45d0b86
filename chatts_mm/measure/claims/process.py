"""Claims about a series' noise, and about the series as a random process."""

import warnings

import numpy as np
import scipy

from chatts_mm.errors import InputError
from chatts_mm.measure.claims.chances import Finding, every, exceeds, grade, likeliest, shares, significant
from chatts_mm.measure.claims.components import course, cycle, trend, wave
from chatts_mm.measure.claims.events import changes
from chatts_mm.measure.claims.fitting import FLOOR
from chatts_mm.measure.claims.sample import FINE, Sample, remembered
from chatts_mm.measure.excerpts import thinned
from chatts_mm.series import Floats

FEWEST = 10
_MODELS = {"white": "white noise", "ar": "an autoregression", "ma": "a moving average"}


def lagged(values: Floats, lags: int) -> Floats:
    """For each point after the first `lags`, the points before it, nearest first."""
    return np.lib.stride_tricks.sliding_window_view(values[:-1], lags)[:, ::-1]


def unexplained(target: Floats, *columns: Floats) -> Floats:
    design = np.column_stack((np.ones(len(target)), *columns))
    return np.asarray(target - design @ np.linalg.lstsq(design, target, rcond=None)[0])


def innovations(values: Floats, lags: int = 2) -> Floats:
    """What the last few points do not foretell."""
    return unexplained(values[lags:], lagged(values, lags)) if len(values) > 4 * lags else values - values.mean()


def autocorrelation(values: Floats, lag: int = 1) -> float:
    centred = values - values.mean()
    return float(centred[lag:] @ centred[: len(values) - lag] / (centred @ centred or 1.0))


def _enough(sample: Sample) -> None:
    if len(sample) < FEWEST:
        raise InputError(f"{sample.name} has too few values to judge that. It takes at least {FEWEST}.")


@remembered
def sigma(sample: Sample) -> float:
    """The noise's standard deviation; for correlated noise, that of its fresh part at each step."""
    fine = sample.fine
    fresh = innovations(fine.residual, 4) if abs(fine.memory) > 0.25 else fine.residual
    kept = fresh[np.abs(fresh) <= 2.5 * np.quantile(np.abs(fresh), 0.9)]
    return float(kept.std()) * fine.scale


@remembered
def _noise(sample: Sample) -> dict[str, float]:
    fine, size = sample.fine, sigma(sample)
    spread = max(float(sample.y.std()) * sample.scale, float(fine.y.std()) * fine.scale)
    exists = exceeds(size, 0.6 * FLOOR * spread) if spread else 0.001
    noisy = min(exists, exceeds(size, 0.025 * float(np.hypot(spread, sample.centre))))
    bound = 0.18 + 1.5 / np.sqrt(len(fine))
    red, blue = (grade(10 * (sign * fine.memory - bound)) for sign in (1, -1))
    pick = thinned(len(sample.residual), 1024)
    x, level = sample.x[sample.regular][pick], (sample.y - sample.left)[sample.regular][pick]
    sizes = np.abs(innovations(sample.residual[pick], 1))
    # Noise times a signal has no mean to show the level, so its size over time must.
    guides = [np.abs(level + sample.centre / sample.scale), level, x, np.convolve(np.r_[sizes, 0], [0, 1, 1, 1])]
    guides = [*(guide[-len(sizes) :] for guide in guides[:3]), guides[3][: len(sizes)]]
    ranks = [
        scipy.stats.spearmanr(sizes, guide).statistic if np.ptp(guide) and np.ptp(sizes) else 0.0 for guide in guides
    ]
    grows = grade(2 * (max(*ranks, -ranks[2]) * np.sqrt(min(len(sizes), 400)) - 2.7))
    pattern = float((sample.y - sample.left).std()) * sample.scale
    heavy = exceeds(max(size, float(sample.residual.std()) * sample.scale * (sample.memory < 0.7)), 0.45 * pattern)
    kinds = {
        "white": every((1 - red, 1 - blue)),
        "red": red,
        "blue": blue,
        "additive": 1 - grows,
        "multiplicative": grows,
    }
    present = exists * (0.75 + 0.25 * noisy)
    return {"": noisy, "none": 1 - noisy, "heavy": exists * heavy, **{k: present * v for k, v in kinds.items()}}


def noise(sample: Sample, word: str) -> Finding:
    _enough(sample)
    chances, size = _noise(sample), sample.size(sigma(sample))
    if word in ("additive", "multiplicative"):
        halves = np.array_split(sample.residual[np.argsort(sample.fit(sample.x[sample.regular]))], 2)
        where = "at low levels and {} at high ones"
        if course(sample).trends < 0.5 and not sample.fit.waves:
            halves, where = np.array_split(sample.residual, 2), "in the first half and {} in the second"
        low, high = (sample.size(half.std() * sample.scale) for half in halves)
        detail = f"a standard deviation of {low} {where.format(high)}"
    elif word in ("white", "red", "blue"):
        detail = f"a standard deviation of {size} and a lag-1 autocorrelation of {sample.fine.memory:.2f}"
    else:
        spread = sample.size(sample.y.std() * sample.scale)
        detail = f"a standard deviation of {size}, against {spread} for the series about {sample.level(sample.centre)}"
    return Finding(chances[word], f"{sample.name}'s noise has {detail}")


@remembered
def _models(sample: Sample) -> dict[str, float]:
    """White noise against AR(1..3) and MA(1..3), by BIC on the same points."""
    y = sample.fine.y[-FINE:] - sample.fine.y[-FINE:].mean()

    def price(left: Floats, terms: int) -> float:
        return float(len(left) * np.log(np.mean(left**2) + 1e-12) + terms * np.log(len(left))) / 2

    def averaged(terms: int) -> float:
        def left(weights: Floats) -> Floats:
            return np.asarray(np.nan_to_num(scipy.signal.lfilter([1], [1, *weights], y)[3:], nan=1e3).clip(-1e3, 1e3))

        return price(scipy.optimize.least_squares(left, np.zeros(terms), method="lm", max_nfev=60).fun, terms)

    ar = min(price(unexplained(y[3:], lagged(y, 3)[:, :terms]), terms) for terms in (1, 2, 3))
    return shares({"white": price(y[3:], 0), "ar": ar, "ma": min(map(averaged, (1, 2, 3)))})


@remembered
def _tests(sample: Sample) -> tuple[float, float, float]:
    """The p-values of ADF (for a unit root), Ljung-Box (independence) and Levene (one variance throughout)."""
    from statsmodels.stats.diagnostic import acorr_ljungbox
    from statsmodels.tsa.stattools import adfuller

    y, recent = sample.y[:: -(-len(sample) // 1024)], sample.fine.y[-FINE:]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a series with no noise is fitted exactly
        root = adfuller(y, min(4, len(y) // 8), autolag="BIC")[1] if np.ptp(y) else 0.0
        box = acorr_ljungbox(recent, [1, min(10, len(recent) // 5)])["lb_pvalue"].to_numpy().min() * 2
        fresh = innovations(sample.y)
        levene = 1.5 * min(scipy.stats.levene(*np.array_split(fresh[thinned(len(fresh))], k)).pvalue for k in (2, 4))
    root, box, levene = np.nan_to_num([root, box, levene], nan=1.0).clip(0, 1)
    return float(root), float(box), float(levene)


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def process(sample: Sample, word: str) -> Finding:
    _enough(sample)
    name = sample.name
    if not sample.varies:
        return Finding(0.95 if word == "stationary" else 0.02, f"{name} is constant")
    if word == "normal":
        y = sample.fine.y[thinned(len(sample.fine))]
        p = float(scipy.stats.shapiro(y).pvalue) if np.ptp(y) else 0.0
        skew, kurtosis = scipy.stats.skew(sample.fine.y), scipy.stats.kurtosis(sample.fine.y)
        shape = f"a skew of {skew:.2f} and an excess kurtosis of {kurtosis:.2f}"
        return Finding(1 - significant(p), f"{name} has {shape} (Shapiro-Wilk test of normality, {_p(p)})")
    (root, box, levene), models, first = _tests(sample), _models(sample), autocorrelation(sample.fine.y)
    trends, waves = course(sample).trends, cycle(sample).chance
    shifts = max([0.01, *(one.chance for one in changes(sample))])
    rooted = exceeds(root, 0.08, 1.2) if len(sample) >= 50 else min(exceeds(root, 0.08, 1.2), grade(8 * first - 4))
    # About a trend, a cycle or a shift, the test for a unit root is fooled by what is not random at all.
    fixed = max(min(trends, grade(10 * (0.65 - sample.memory))), waves, shifts)
    correlated = min(significant(box), exceeds(-np.log(box + 1e-300), len(sample.fine.y[-FINE:]) / 200))
    settled, uneven = every((1 - rooted, 1 - trends)), significant(levene, 0.006)
    chances = {
        "stationary": every((settled, 1 - waves, 1 - shifts, 1 - uneven)),
        "white": every((1 - correlated, 1 - trends, 1 - waves, 1 - uneven)),
        "ar": models["ar"] * (1 - fixed) * (1 - 0.45 * rooted),
        "ma": models["ma"] * (1 - fixed) * (1 - rooted),
        "walk": every((rooted, 1 - fixed)),
        "reverting": max(settled, every((waves, 1 - trends))),
        "correlated": correlated,
    }
    memory = f"{name} has a lag-1 autocorrelation of {first:.2f}"
    if word in ("ar", "ma") and fixed < 0.5:
        second = autocorrelation(sample.fine.y, 2)
        grounds = f"{memory} and {second:.2f} at lag 2, and is best fitted as {_MODELS[likeliest(models)]}"
    elif word == "correlated" or (word == "white" and uneven < 0.5):
        grounds = f"{memory} (Ljung-Box test of independence, {_p(box)})"
    elif shifts > 0.5:
        grounds = f"{name} changes regime {sample.subject.when(sample.index(changes(sample)[0].start))}"
    elif fixed > 0.5 or (trends > 0.5 > rooted):
        grounds = (trend if trends > 0.5 else wave)(sample, "").grounds
    elif uneven > 0.5 and word in ("stationary", "white"):
        grounds = f"{name}'s variance changes over time (Levene's test, {_p(levene)})"
    else:
        grounds = (
            f"{memory}, and the ADF test {'rejects' if root < 0.05 else 'does not reject'} a unit root ({_p(root)})"
        )
    return Finding(chances[word], grounds)

"""FID, J-FTSD and CTTP score, as appendix D of the VerbalTS paper defines them."""

from collections.abc import Sequence

import numpy as np

from chatts_mm.diffusion.conditions import TextFeatures
from chatts_mm.eval.generation.cttp import Cttp
from chatts_mm.eval.generation.datasets import Split
from chatts_mm.series import Floats

CANDIDATES = 32


def frechet_distance(first: Floats, second: Floats) -> float:
    """The squared distance between the Gaussians fitted to two sets of rows. Their covariances may be singular."""
    one, other = (np.cov(rows, rowvar=False) for rows in (first, second))
    variances, axes = np.linalg.eigh(one)
    root = axes * np.sqrt(variances.clip(0))
    shared = np.sqrt(np.linalg.eigvalsh(root.T @ other @ root).clip(0)).sum()
    return float(np.square(first.mean(0) - second.mean(0)).sum() + np.trace(one + other) - 2 * shared)


def retrieval_accuracy(series: Floats, text: Floats, captions: Sequence[str]) -> float:
    """How often a series is most like its own caption, among its own and those of the next 31 series."""
    own = np.arange(len(series))
    candidates = (own[:, None] + np.arange(CANDIDATES)) % len(series)
    chosen = candidates[own, np.einsum("nd,ncd->nc", series, text[candidates]).argmax(1)]
    return float(np.mean([captions[found] == caption for found, caption in zip(chosen, captions, strict=True)]))


class Judge:
    """Scores single samples, one for each caption, against the statistics of the training set."""

    def __init__(self, model: Cttp, features: TextFeatures, train: Split) -> None:
        self.model, self.features = model, features
        self.reference = model.embed(train, features)

    def __call__(self, samples: Split) -> dict[str, float]:
        series, text = self.model.embed(samples, self.features)
        figures = {
            "fid": frechet_distance(self.reference[0], series),
            "j_ftsd": frechet_distance(np.hstack(self.reference), np.hstack((series, text))),
            "cttp": float((series * text).sum(1).mean()),
            "retrieval": retrieval_accuracy(series, text, samples.captions),
        }
        return {name: round(figure, 3) for name, figure in figures.items()}

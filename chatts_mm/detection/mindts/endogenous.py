"""Endogenous text: four clauses about each patch, from so small a stock that it is encoded only once."""

import numpy as np
from numpy.typing import NDArray

from chatts_mm.detection.medians import middle
from chatts_mm.documents import Positions, embed_distinct
from chatts_mm.encoders.text import Embed
from chatts_mm.series import Floats

_EDGES = (-2.0, -1.0, -0.3, 0.3, 1.0, 2.0)
_LEVELS = ("far below", "well below", "a little below", "at", "a little above", "well above", "far above")
_TRENDS = ("plunges", "falls", "drifts down", "is flat", "drifts up", "rises", "soars")

CLAUSES = (
    "Nothing is known about this stretch.",
    *(f"The {figure} is {level} the usual level." for figure in ("median", "minimum", "maximum") for level in _LEVELS),
    *(f"The series {trend}." for trend in _TRENDS),
)
UNKNOWN = 0


def describe(patches: Floats) -> Positions:
    """Normalised (..., patch_size) values, NaN where missing, to (..., 4) positions in `CLAUSES`."""
    first, second = np.split(patches, 2, axis=-1)
    extremes = np.fmin.reduce(patches, axis=-1), np.fmax.reduce(patches, axis=-1)
    figures = np.stack((middle(patches), *extremes, middle(second) - middle(first)), axis=-1)
    return np.where(np.isnan(figures), UNKNOWN, 1 + np.searchsorted(_EDGES, figures) + len(_LEVELS) * np.arange(4))


def clause_vectors(embed: Embed) -> NDArray[np.float32]:
    """(clauses, text_width) unit vectors, without what all the clauses have in common."""
    found = embed_distinct(CLAUSES, embed)
    vectors = np.stack([found[clause] for clause in CLAUSES])
    vectors -= vectors.mean(0)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))

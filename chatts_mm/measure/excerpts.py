"""The parts of a long series that stand for it, or that are worth a closer look."""

from collections.abc import Iterable

import numpy as np

from chatts_mm.series import Floats, Mask

LONG = 32768
"""A series of up to so many points is its own excerpt."""
_STRETCHES = 32
_SCALES = (1, 8, 64)
_STANDS_OUT = 6.5
"""In mean bends. Gaussian noise reaches that about once in four million points."""


def stretches(length: int) -> list[slice]:
    """Stretches that are spread evenly from the first point to the last."""
    if length <= LONG:
        return [slice(0, length)]
    size = LONG // _STRETCHES
    return [slice(start, start + size) for start in np.linspace(0, length - size, _STRETCHES).astype(int)]


def excerpt(length: int, spans: Iterable[tuple[int, int]] = ()) -> Mask:
    """The points of those stretches, and of these half-open spans."""
    kept = np.zeros(length, bool)
    for part in (*stretches(length), *(slice(max(0, start), end) for start, end in spans)):
        kept[part] = True
    return kept


def thinned(length: int, most: int = 512) -> slice | np.ndarray:
    """Picks at most so many points, unevenly, so that no cycle is aliased."""
    if length <= most:
        return slice(None)
    return ((np.arange(most) + np.random.default_rng(0).random(most)) * length / most).astype(int)


def block_means(values: Floats, points: int) -> tuple[Floats, int]:
    """At most `points` means of equal blocks, and the block size. The last block may be short."""
    size = -(-len(values) // points)
    starts = np.arange(0, len(values), size)
    return np.add.reduceat(values, starts, axis=0) / np.diff(starts, append=len(values)), size


def unrest(values: Floats, starts: np.typing.NDArray[np.intp]) -> tuple[Floats, Mask]:
    """For the part from each start to the next: how far its sharpest bend exceeds the others', and if it stands out.

    Bends are second differences, of the points and of their block means, so a trend or a slow cycle has none.
    """
    sizes, marked = [], []
    for scale in _SCALES:
        means = (
            values[: len(values) // scale * scale].reshape(-1, scale) @ np.full(scale, 1 / scale)
            if scale > 1
            else values
        )
        bends = np.diff(means, 2)
        np.abs(bends, out=bends)
        edges = np.clip(starts // scale - 1, 0, len(bends) - 1)
        largest = np.maximum.reduceat(bends, edges)
        usual = np.median(np.add.reduceat(bends, edges) / np.diff(edges, append=len(bends)).clip(1))
        sizes.append(largest - np.median(largest))
        marked.append(largest > _STANDS_OUT * usual)
    return np.max(sizes, axis=0), np.any(marked, axis=0)

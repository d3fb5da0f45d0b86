"""Someone's own captioned series, as JSON lines: {"caption": "...", "values": [...]} or one list for each variable."""

import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from chatts_mm.dice import Dice
from chatts_mm.diffusion.conditions import Brief
from chatts_mm.diffusion.config import MAX_VARIABLES
from chatts_mm.diffusion.scaling import Scaling
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.errors import InputError
from chatts_mm.generation.axis import MAX_POINTS, MIN_POINTS
from chatts_mm.series import Floats
from chatts_mm.wording import listed

_MAX_ROWS = 128


def _record(line: str) -> tuple[str, Floats]:
    record = json.loads(line)
    if not isinstance(record, dict) or not isinstance(record.get("caption"), str) or not record["caption"].strip():
        raise ValueError('it needs a "caption"')
    values = np.atleast_2d(np.array(record.get("values", []), dtype=np.float64))
    if values.ndim > 2 or len(values) > MAX_VARIABLES or not MIN_POINTS <= values.shape[1] <= MAX_POINTS:
        raise ValueError(f'"values" must be 1 to {MAX_VARIABLES} lists of {MIN_POINTS} to {MAX_POINTS:,} numbers')
    if not np.isfinite(values).any(axis=1).all():
        raise ValueError("a variable has no valid value")
    return record["caption"], np.stack([bridge_gaps(np.where(np.isfinite(row), row, np.nan)) for row in values])


def _read(path: Path) -> list[tuple[str, Floats]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Could not read {path}: {error}") from error
    records, faults = list[tuple[str, Floats]](), []
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                records.append(_record(line))
                if len(records[-1][1]) != len(records[0][1]):
                    raise ValueError("it has another number of variables than the first")
        except (ValueError, TypeError) as error:
            faults.append(f"line {number} ({error})")
    if faults or not records:
        raise InputError(f"{path} cannot be trained on: {listed(faults) or 'it is empty'}.")
    return records


class OwnCaptions:
    """Each variable is standardised over the whole file, so that the decoder learns levels as well as shapes."""

    def __init__(self, path: Path, points: int) -> None:
        self.points, self._records = points, _read(path)
        self.captions = [caption for caption, _ in self._records]
        self._scaling = Scaling.of(np.concatenate([values for _, values in self._records], axis=1))
        pairs = zip(self._scaling.offset.flat, self._scaling.scale.flat, strict=True)
        self.units = tuple((float(mean), float(deviation)) for mean, deviation in pairs)
        self.length = Counter(values.shape[1] for _, values in self._records).most_common(1)[0][0]
        self._by_length = defaultdict[int, list[tuple[str, Floats]]](list)
        for record in self._records:
            self._by_length[record[1].shape[1]].append(record)

    def __call__(self, dice: Dice) -> tuple[Floats, list[Brief]]:
        _, sample = dice.choice(self._records)
        drawn = dice.choices(self._by_length[sample.shape[1]], k=min(_MAX_ROWS, max(1, self.points // sample.size)))
        return self._scaling.inward(np.stack([values for _, values in drawn])), [Brief(text) for text, _ in drawn]

"""Editing one series clause by clause. Whatever a clause does not name keeps its exact values."""

from dataclasses import replace

import numpy as np

from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.errors import InputError
from chatts_mm.generation.axis import Axis
from chatts_mm.generation.layout import lay_out
from chatts_mm.generation.palette import Palette
from chatts_mm.generation.parts import Parts, noise_level, spread
from chatts_mm.generation.pieces import BRIEF, Piece
from chatts_mm.generation.places import moment, place_of, points_of
from chatts_mm.generation.scenario import Clause, Variable
from chatts_mm.generation.stated import Amounts, factor_of
from chatts_mm.measure.amounts import parse_number, unit_of
from chatts_mm.measure.vocabulary import EVENTS, LEGS
from chatts_mm.series import Floats, Mask, Series

_SIGNS = {"spike": 1, "dip": -1, "outliers": 0}
_GAINS = {"remove": 0.0, "less": 0.4, "more": 2.0}
_USUAL_PERIODS = {"daily": 24, "weekly": 7, "monthly": 30, "yearly": 12}
_NOUNS = {"jump": "level shift", "outliers": "outlier", "gaps": "missing value"}


def _gain(words: str, stronger: bool) -> float:
    """What "by 30%", "by half" or "by 3" multiplies a part by."""
    sign = 1 if stronger else -1
    if factor_of(words) or unit_of(words) == "%":
        return max(0.0, 1 + sign * Amounts(None).change(words, 1, sign))
    size = abs(parse_number(words)) or 1
    return (size if size >= 1 else 1 + size) if stronger else min(size, 1 / size)


class Edit:
    def __init__(self, series: Series, palette: Palette) -> None:
        self.name, self.palette, self.amounts = series.name, palette, Amounts(series.unit)
        self.axis, self.missing = Axis(len(series), series.times), ~np.isfinite(series.values)
        if (~self.missing).sum() < 2:
            raise InputError(f'"{series.name}" has too few values to edit.')
        self.values = bridge_gaps(series.values).copy()
        self.spread = spread(self.values) or 0.1 * abs(self.values.mean()) or 1.0
        self.notes: list[str] = []

    def apply(self, clauses: list[Clause]) -> Floats:
        legs = [clause for clause in clauses if clause.key in LEGS]
        for clause in clauses:
            if clause.key in _GAINS:
                self._weigh(clause, self._region(clause))
            elif clause.key in ("earlier", "later", "move"):
                self._move(clause)
            elif clause.key == "noise" or (clause.key == "cycle" and clause.has("none")):
                change = "remove" if clause.has("none") else "more"
                self._weigh(Clause(change, clause.key, clause.modifiers), self._region(clause), clause.has("low"))
            elif clause.key in (*EVENTS, "cycle"):
                self._add([clause])
            elif legs and clause is legs[0] and any(leg.key != "flat" for leg in legs):
                self._add(legs)
            elif clause.key not in LEGS or len(legs) == 1:
                self._compute(clause, self._region(clause))
        return np.where(self.missing, np.nan, self.values)

    def _region(self, clause: Clause) -> Mask:
        at, until, lasting = clause.get("at"), clause.get("until"), clause.get("for")
        steps = np.arange(self.axis.length)
        if at and not until and not lasting:
            place = place_of(at, self.axis)
            # A vague place takes in its neighbourhood.
            reach = self.axis.length // 7 * (at.isalpha() and place.spot and place.first != place.last)
            return points_of(at, self.axis) | (
                (steps >= place.first - reach) & (steps <= place.last + reach) & (reach > 0)
            )
        first = place_of(at, self.axis).first if at else 0
        last = (
            place_of(until, self.axis).last if until else first + self.axis.points(lasting) - 1 if lasting else np.inf
        )
        return np.asarray((steps >= first) & (steps <= last))

    def _part(self, part: str, region: Mask) -> Floats:
        parts = Parts(self.values)
        if part in _SIGNS:
            near = np.convolve(region, np.ones(5), "full")[2:-2] > 0
            return parts.brief(_SIGNS[part], near)
        curve: Floats = getattr(parts, part)
        return curve if part == "jump" else curve * region

    def _lacks(self, part: str) -> None:
        self.notes.append(f'No {_NOUNS.get(part, part)} was found to change in "{self.name}".')

    def _weigh(self, clause: Clause, region: Mask, slightly: bool = False) -> None:
        """Remove a part, or make it weaker or stronger."""
        part, gain = clause.value, 1.5 if slightly else _GAINS[clause.key]
        if words := clause.get("by"):
            gain = _gain(words, stronger=clause.key == "more")
        if part == "gaps":
            self._gaps(clause, region)
        elif part == "noise" and gain > 1:
            now = noise_level(self.values)
            wanted = now * gain if words and now else max(now * (gain + 0.5), 0.04 * gain * self.spread)
            self.values += self.palette.noise(len(region)) * np.sqrt(wanted**2 - now**2) * region
        elif not (curve := self._part(part, region)).any():
            self._without(clause, region, gain)
        elif part in _SIGNS and not gain:
            self._redraw(curve != 0)
        else:
            # A trend grows from where it starts.
            self.values += (gain - 1) * (curve - curve[region][0] * region * (part == "trend" and gain > 0))

    def _without(self, clause: Clause, region: Mask, gain: float) -> None:
        """The series has no such part."""
        part = clause.value
        if gain > 1 and part not in ("spike", "dip"):
            added = {"outliers": Clause("spike", "", {"times": "few"}), "trend": Clause("rise")}
            self._add([added.get(part, Clause(part))])
        elif part in ("spike", "dip") and gain:
            # It is a broad peak or trough that is meant.
            above = _SIGNS[part] * (self.values - self._part("noise", region) - np.median(self.values))
            self.values += (gain - 1) * _SIGNS[part] * above.clip(0) * region
        elif part in _SIGNS and region.mean() < 0.2:
            self._redraw(region)
        else:
            self._lacks(part)

    def _redraw(self, holes: Mask) -> None:
        cycle = Parts(self.values).cycle
        self.values = np.where(holes, self.palette.filled(self.values - cycle, holes) + cycle, self.values)

    def _gaps(self, clause: Clause, region: Mask) -> None:
        if clause.key == "more":
            self.missing |= region & (self.palette.dice.arrays.random(len(region)) < 0.05)
        elif (holes := self.missing & region).any():
            self._redraw(holes)
            self.missing &= ~holes
        else:
            self._lacks("gaps")

    def _move(self, clause: Clause) -> None:
        length, part = self.axis.length, clause.value
        curve = self._part(part, np.ones(length, bool)) if part and part != "gaps" else self.values
        if not curve.any():
            self._lacks(part)
            return
        by = round(self.axis.points(words)) if (words := clause.get("by")) else max(1, length // 6)
        by *= -1 if clause.key == "earlier" else 1
        if clause.key == "move" and (words := clause.get("at")):
            now = int(np.abs(np.diff(curve, prepend=0) if part == "jump" else curve).argmax())
            by = moment(self.palette.dice, place_of(words, self.axis)) - now
        elif part in _SIGNS and not words:
            held = np.flatnonzero(curve)
            by = int(np.clip(by, -held[0] * 2 // 3, (length - 1 - held[-1]) * 2 // 3))
        self.values = self.values - curve + curve[(np.arange(length) - by).clip(0, length - 1)]

    def _add(self, clauses: list[Clause]) -> None:
        first = clauses[0]
        if self.axis.times is None and (points := _USUAL_PERIODS.get(rhythm := first.get("every") or "")):
            self.notes.append(f"The series has no times, so a {rhythm} rhythm was taken as {points} points.")
            clauses = [replace(first, modifiers=first.modifiers | {"every": str(points)}), *clauses[1:]]
        if first.key in LEGS and not first.get("at"):
            trend = Parts(self.values).trend
            # A new course replaces the old one, unless it only goes further the same way.
            if len(clauses) > 1 or first.has("accelerating") or (trend[-1] > trend[0]) != (first.key == "rise"):
                self.values -= trend
                self.values += trend[0] * (len(clauses) > 1)
        for piece in lay_out(self.palette.dice, Variable(clauses=tuple(clauses)), self.axis).pieces:
            inside = slice(piece.start, piece.end)
            if piece.kind == "stuck":
                self.values[inside] = self.values[piece.start]
            elif piece.kind == "outage" and not (piece.clause.get("to") or piece.clause.get("by")):
                self.values[inside] = min(0.0, self.values.min())
            elif piece.kind == "burst":
                self.values[inside] += self.palette.noise(piece.end - piece.start) * self._size(piece) * 0.3
            elif piece.kind != "flat" and not piece.clause.has("stepped"):
                self.values += self.palette.shape(piece, self.axis.length) * self._size(piece) * (piece.sign or 1)
            self.missing[inside] &= piece.kind not in BRIEF

    def _size(self, piece: Piece) -> float:
        tip = piece.end - 1 if piece.kind in LEGS else (piece.start + piece.end - 1) // 2
        base = float(self.values[tip])
        if words := piece.clause.get("to"):
            return (self.amounts.level(words, base) - base) * (piece.sign or 1)
        if words := piece.clause.get("by"):
            return self.amounts.change(words, base, piece.sign)
        has = piece.clause.has
        share = {"cycle": 0.35, "jump": 0.7, "drop": 0.7}.get(piece.kind, 1.0)
        size = share * (self.spread + 5 * noise_level(self.values))
        size *= 0.6 if has("small") or has("slight") else 1.7 if has("big") or has("steep") else 1
        # What is never negative stays so, where that leaves the change plain to see.
        lowest = float(self.values[piece.start : piece.end if piece.kind in (*BRIEF, "sag", "crash") else None].min())
        return min(size, 0.95 * lowest) if piece.sign < 0 and lowest > 0.4 * size else size

    def _compute(self, clause: Clause, region: Mask) -> None:
        """The edits that are plain arithmetic."""
        key, words, old = clause.key, clause.value, self.values[region]
        if key == "scale":
            factor = factor_of(words) or parse_number(words) / (100 if unit_of(words) == "%" else 1)
            self.values[region] = old * factor
        elif key in ("raise", "lower"):
            self.values[region] = self._shifted(clause, old)
        elif key in ("set", "min", "max"):
            level = self.amounts.level(words, float(old.mean()))
            self.values[region] = old.clip(-np.inf if key == "max" else level, np.inf if key == "min" else level)
            self.missing &= ~region | (key != "set")
        elif key == "flat":
            self.values[region] = old - self._part("trend", region) if region.all() else np.median(old)
        elif key == "flip":
            self.values[region] = 2 * old.mean() - old
        elif key == "reverse":
            self.values[region], self.missing[region] = old[::-1], self.missing[region][::-1]
        elif key == "blank":
            self.missing |= region
        elif key == "vary":
            rough = max(noise_level(self.values), 0.02 * self.spread)
            self.values += (self.palette.noise(len(region)) * rough - self._part("noise", region)) * region

    def _shifted(self, clause: Clause, old: Floats) -> Floats:
        sign, words = 1 if clause.key == "raise" else -1, clause.get("by")
        if goal := clause.get("to"):
            return old + self.amounts.level(goal, float(old.mean())) - float(old.mean())
        if words and (factor_of(words) or (unit_of(words) == "%" and self.amounts.unit != "%")):
            return np.asarray(old + sign * np.abs(old) * self.amounts.change(words, 1, sign))
        return old + sign * (self.amounts.change(words, 1) if words else 0.5 * self.spread)

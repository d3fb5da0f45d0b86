"""The generation head: it routes the model's calls to generate and edit to the diffusion decoder."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from chatts_mm.dice import Dice
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.encoders.once import built_once
from chatts_mm.errors import InputError
from chatts_mm.generation.axis import MAX_POINTS, Axis, axis_of, checked_length, continued
from chatts_mm.generation.drawing import Method, draw, draw_fitted
from chatts_mm.generation.editing import Edit
from chatts_mm.generation.generated import Generated
from chatts_mm.generation.imitation import Imitation
from chatts_mm.generation.legibility import legible
from chatts_mm.generation.mending import mended
from chatts_mm.generation.palette import Palette
from chatts_mm.generation.scenario import SHAPES, Clause, Scenario, grouped, scenario_of, whole_number
from chatts_mm.generation.stated import Amounts
from chatts_mm.measure.result import Refusal
from chatts_mm.measure.selection import Request
from chatts_mm.series import Series

MAX_COUNT, MAX_VALUES = 1000, 10_000_000
_UNNAMED = "generated"


@dataclass(frozen=True)
class Options:
    """What a caller fixes. Whatever is None comes from the request's words."""

    length: int | None = None
    count: int | None = None
    seed: int = 0
    imitate: bool = False
    """Imitate the data even if the words do not ask for it."""
    method: Method = Method()

    def samples(self, words: str | None, values_each: int) -> int:
        count = whole_number(str(self.count) if self.count is not None else words or "1", "samples", MAX_COUNT)
        if count > 1 and count * values_each > MAX_VALUES:
            raise InputError(f"One request makes at most {MAX_VALUES:,} values. Ask for fewer or shorter samples.")
        return count


def _names(scenario: Scenario) -> list[str]:
    names = [variable.name or _UNNAMED for variable in scenario.variables]
    return [f"{name} {i + 1}" if names.count(name) > 1 else name for i, name in enumerate(names)]


class GenerationHead:
    """The decoder is loaded when it is first needed."""

    def __init__(self, load: Callable[[], Decoder]) -> None:
        self._load = load

    @built_once
    def decoder(self) -> Decoder:
        return self._load()

    def generate(self, request: Request, options: Options) -> Generated:
        call, caption = request.call, request.question
        if "again" in dict(call.clauses) and (before := request.memory.order):
            # What is said now comes first, so that its settings win.
            call, caption = replace(before[0], clauses=(*call.clauses, *before[0].clauses)), before[1]
        request.memory.order = call, caption
        call, notes = legible(mended(call, caption, options.length or self.decoder.config.length * 4))
        scenario = scenario_of(call)
        if options.imitate or ("like" in scenario.settings and len(request.data)):
            return Generated(self._imitations(request, scenario, options), str(call), notes)
        if "like" in scenario.settings and not any(one.name or one.clauses for one in scenario.variables):
            if not scenario.settings["like"]:
                raise InputError("There is no data to imitate. Give a file, or describe the series.")
            scenario = replace(scenario, variables=(replace(scenario.variables[0], name=scenario.settings["like"]),))
        config = self.decoder.config
        if config.units:
            scenario = replace(
                scenario, variables=scenario_of(replace(call, clauses=())).variables[:1] * len(config.units)
            )
        axis = axis_of(scenario, options.length, config.length)
        seeds = options.seed, options.samples(scenario.settings.get("count"), axis.length * len(scenario.variables))
        if config.units:
            values = draw_fitted(self.decoder, caption, axis.length, seeds)
        else:
            values = draw(self.decoder, scenario, caption, axis, seeds, options.method)
        labels = [(name, Amounts.of(one).unit) for name, one in zip(_names(scenario), scenario.variables, strict=True)]
        samples = [
            [Series(name, row, axis.times, unit) for (name, unit), row in zip(labels, rows, strict=True)]
            for rows in values
        ]
        return Generated(tuple(map(tuple, samples)), str(call), notes)

    def _imitations(self, request: Request, scenario: Scenario, options: Options) -> tuple[tuple[Series, ...], ...]:
        given = _recent(_imitated(request, scenario))
        sources = sorted(given, key=lambda one: one.name)  # so that the columns' order changes no draw
        longest = max(sources, key=len)
        own = Axis(len(longest), longest.times)
        length = options.length
        if length is None:
            length = round(own.points(words)) if (words := scenario.settings.get("length")) else own.length
        axis = continued(own, checked_length(length))
        changes = [clause for clause in scenario.variables[0].clauses if clause.key in (*SHAPES, "min", "max")]
        if level := scenario.variables[0].value("level"):
            changes.insert(0, Clause("raise", "", {"to": level}))
        imitation, samples = Imitation(self.decoder, sources), []
        for i in range(options.samples(scenario.settings.get("count"), axis.length * len(sources))):
            dice = Dice(f"like {options.seed} {i}")
            rows = zip(sources, imitation.draw(dice, axis), strict=True)
            drawn = [replace(source, values=row, times=axis.times) for source, row in rows]
            edited = {
                one.name: replace(one, values=Edit(one, Palette(self.decoder, dice)).apply(changes)) for one in drawn
            }
            samples.append(tuple(edited[one.name] for one in given))
        return tuple(samples)

    def edit(self, request: Request, options: Options, chosen: list[Series]) -> Generated:
        """The `chosen` series, edited."""
        call, notes = legible(request.call)
        if not (clauses := grouped(call.clauses)):
            raise InputError('No change was understood. Say what to change, such as "remove the spike".')
        samples, lacking = [], list[str]()
        for i in range(options.samples(None, sum(map(len, chosen)))):
            edits = [Edit(one, Palette(self.decoder, Dice(f"edit {options.seed} {i} {one.name}"))) for one in chosen]
            samples.append(
                tuple(replace(one, values=edit.apply(clauses)) for one, edit in zip(chosen, edits, strict=True))
            )
            lacking += [note for edit in edits for note in edit.notes]
        return Generated(tuple(samples), str(call), tuple(dict.fromkeys((*notes, *lacking))), tuple(chosen))

    def edit_among(self, request: Request, options: Options) -> Generated:
        """All of the data, with the series that the request names edited."""
        try:
            chosen = request.series(everything=True)
        except Refusal as refusal:
            if len(request.data) > 1:
                fields = refusal.result.fields
                raise InputError(f"No series is named {fields['words']}. The data has {fields['names']}.") from None
            chosen = list(request.data)
        chosen = [series for series in chosen if np.isfinite(series.values).any()] or chosen
        made = self.edit(request, options, chosen)
        samples = [
            [sample[chosen.index(one)] if one in chosen else one for one in request.data] for sample in made.samples
        ]
        return replace(made, samples=tuple(map(tuple, samples)), sources=request.data.series)


def _imitated(request: Request, scenario: Scenario) -> list[Series]:
    """The series that `like` names; all that have values if it names none of them, as "this file" does not."""
    try:
        if words := scenario.settings.get("like"):
            return request.matching(words, strict=False)
    except Refusal:
        pass
    made = [one for making in request.memory.makings[-1:] for one in making if one in request.data.series]
    return made or [one for one in request.data if np.isfinite(one.values).any()] or list(request.data)


def _recent(sources: list[Series]) -> list[Series]:
    return [
        replace(s, values=s.values[-MAX_POINTS:], times=None if s.times is None else s.times[-MAX_POINTS:])
        for s in sources
    ]

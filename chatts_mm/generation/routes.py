"""Generating and editing as steps of a conversation: what they make joins its data."""

from collections.abc import Callable
from dataclasses import replace

from chatts_mm.generation.generated import Generated
from chatts_mm.generation.head import GenerationHead, Options
from chatts_mm.measure.result import Result
from chatts_mm.measure.selection import EDITED, Request
from chatts_mm.series import Series, SeriesSet


def _joining(request: Request, made: Generated, series: list[Series]) -> Result:
    """New series take the place of those made before under their names. A file's own series are never replaced."""
    memory = request.memory
    ours = [one for one in request.data if any(one in making for making in memory.makings)]
    theirs = [one for one in request.data if one not in ours]
    taken = {one.name for one in theirs}
    for i, one in enumerate(series):
        while series[i].name in taken:
            series[i] = replace(one, name=series[i].name + (EDITED if made.sources else " (generated)"))
    kept = [one for one in ours if one.name not in {new.name for new in series}]
    memory.series, memory.makings = series, (*memory.makings, series)
    data = SeriesSet((*theirs, *kept, *series), request.data.notices, request.data.title)
    return Result("ok", {"summary": made.summary(series)}, notes=list(made.notes), series=made, data=data)


def routes(head: GenerationHead, seed: int) -> dict[str, Callable[[Request], Result]]:
    """Each request of a conversation gets the next seed, so that asking again gives another series."""

    def generate(request: Request) -> Result:
        made = head.generate(request, Options(seed=seed + len(request.memory.makings)))
        return _joining(request, made, list(made.data))

    def edit(request: Request) -> Result:
        in_hand = request.memory.series if not request.call.series else []
        chosen = request.series(everything=not in_hand)
        # An edit builds on the one before it.
        chosen = [request.edited(one) for one in chosen]
        made = head.edit(request, Options(seed=seed + len(request.memory.makings)), list(dict.fromkeys(chosen)))
        return _joining(request, made, list(made.data))

    return {"generate": generate, "edit": edit}

"""The open visits, and what each control of the page does to one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from chatts_mm.app.page.examples import example
from chatts_mm.app.page.plans import Form
from chatts_mm.app.page.shelf import Shelf
from chatts_mm.app.page.turns import plainly
from chatts_mm.app.page.visit import Model, Visit
from chatts_mm.documents import read_documents
from chatts_mm.errors import InputError
from chatts_mm.reading.files import load_bytes
from chatts_mm.reading.limits import check_bytes

_OPTIONS = ("date_order", "decimal", "sheet", "encoding", "columns")
_LOST = "The connection was lost, so this page's data was deleted. Add it again."


class Desk:
    """Every visit starts with the same `shelf`."""

    def __init__(self, model: Model, shelf: Shelf) -> None:
        self.model, self.shelf = model, shelf
        self.visits: dict[tuple[str, str], Visit] = {}

    def enter(self, owner: str, key: str) -> Visit:
        return self.visits.setdefault((owner, key), Visit(owner, key, self.shelf, self.model))

    def leave(self, owner: str, key: str) -> None:
        if visit := self.visits.pop((owner, key), None):
            visit.clear()

    def change(self, owner: str, key: str, how: Callable[[Visit], None]) -> Visit:
        """A refusal becomes the visit's `problem`."""
        known, visit = (owner, key) in self.visits, self.enter(owner, key)
        with visit.lock:
            visit.problem = "" if known else _LOST
            try:
                how(visit)
            except Exception as error:
                visit.problem = visit.problem or plainly(error)
        return visit


def taken(paths: Sequence[str]) -> dict[str, bytes]:
    """Uploads by name. They are deleted from the disk as soon as they are read."""
    uploads: dict[str, bytes] = {}
    try:
        for path in map(Path, dict.fromkeys(paths)):
            name = f"{path.stem} {len(uploads) + 1}{path.suffix}" if path.name in uploads else path.name
            if not path.exists():
                raise InputError(f"{path.name} did not arrive. Add it again.")
            uploads[name] = load_bytes(path)
    finally:
        for path in map(Path, paths):
            path.unlink(missing_ok=True)
            with suppress(OSError):
                path.parent.rmdir()
    return uploads


def add_files(visit: Visit, paths: Sequence[str]) -> None:
    """Files dropped while earlier ones are being read arrive with those again."""
    new = [path for path in paths if Path(path).exists() or Path(path).name not in visit.shelf.files]
    visit.shelve(visit.shelf.adding(taken(new)))


def attach(visit: Visit, path: str) -> None:
    ((name, raw),), options = taken([path]).items(), visit.shelf.options
    try:
        documents = read_documents(raw, date_order=options.get("date_order"), encoding=options.get("encoding"))
        if not documents:
            raise InputError(" ".join(documents.notices))
        if len(visit.shelf.data):
            documents.steps(visit.shelf.data[0])  # refuses dates for data with none
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    visit.shelve(replace(visit.shelf, documents=documents, documents_name=name))


def choose(visit: Visit, names: Sequence[str] | None, start: str, end: str) -> None:
    visit.shelve(visit.shelf.choosing(names or (), start, end))


def read_again(visit: Visit, *typed: str | None) -> None:
    options = {name: (text or "").strip() or None for name, text in zip(_OPTIONS, typed, strict=True)}
    visit.shelve(visit.shelf.read_with(options))


def act(visit: Visit, order: Mapping[str, Any]) -> None:
    """On a click in one of the page's own views."""
    shelf = visit.shelf
    match order:
        case {"do": "example", "name": str(name)}:
            visit.shelve(shelf.holding({name: example(name)}))
        case {"do": "remove", "name": str(name)}:
            visit.shelve(shelf.without(name))
        case {"do": "weigh", "bytes": int(size)}:
            check_bytes(size)
        case {"do": "detach"}:
            visit.shelve(replace(shelf, documents=None, documents_name=""))
        case {"do": "range", "start": str(start), "end": str(end)}:
            choose(visit, shelf.names, start, end)
        case {"do": "ask", "question": str(question)}:
            visit.ask(question)
        case {"do": "rerun", "turn": int(number), "form": form}:
            visit.rerun(number, Form.model_validate(form))
        case {"do": "mark", "turn": int(number)}:
            visit.shown = None if (turn := visit.turn(number)) is visit.shown else turn
        case {"do": "retry"}:
            visit.retry()
        case {"do": "clear"}:
            visit.clear()

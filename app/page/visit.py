"""What one open page holds. It is all in memory, and goes when the page does."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from itertools import count
from threading import Lock, Semaphore, Thread
from typing import TYPE_CHECKING

from chatts_mm.app.page import turns
from chatts_mm.app.page.plans import Form
from chatts_mm.app.page.shelf import Shelf
from chatts_mm.app.page.turns import Turn, plainly
from chatts_mm.charts import MAX_PANELS, Panel, concerned, marked
from chatts_mm.errors import InputError
from chatts_mm.wording import counted, listed

if TYPE_CHECKING:
    from chatts_mm.assistant import Assistant

_AT_ONCE = 8


class Model:
    """The assistant, which loads while the page is already open, and works on each turn in a thread."""

    def __init__(self, make: Callable[[], "Assistant"]) -> None:
        self.loaded: Future[Assistant] = Future()
        self._make, self._places = make, Semaphore(_AT_ONCE)

    def load(self) -> None:
        Thread(target=self._load, daemon=True).start()

    def _load(self) -> None:
        try:
            self.loaded.set_result(self._make())
        except Exception as error:
            self.loaded.set_exception(InputError(f"The model could not be loaded. {plainly(error)}"))

    def start(self, turn: Turn) -> None:
        Thread(target=self._work, args=(turn,), daemon=True).start()

    def _work(self, turn: Turn) -> None:
        try:
            bot = self.loaded.result()
            with self._places:
                if turn.work and turn.state == "running":
                    turn.work(bot, turn)
        except Exception as error:
            turn.problem = plainly(error)
        if turn.state == "running":
            turn.state = "failed" if turn.problem else "done"


class Visit:
    """`owner` is the browser's cookie, and `key` the page's own among its tabs."""

    def __init__(self, owner: str, key: str, shelf: Shelf, model: Model) -> None:
        self.owner, self.key, self.shelf, self.model = owner, key, shelf, model
        self.lock = Lock()
        self.turns: list[Turn] = []
        self.shown: Turn | None = None
        """The turn whose evidence is on the plot."""
        self.problem = ""
        """Why the last change to the data was refused."""
        self.revision = 0
        self._ids, self._since = count(1), 0

    @property
    def busy(self) -> bool:
        return any(turn.state == "running" for turn in self.turns)

    @property
    def current(self) -> list[Turn]:
        """The turns since the data last changed."""
        return self.turns[self._since :]

    def turn(self, number: int) -> Turn:
        for turn in self.turns:
            if turn.id == number:
                return turn
        raise InputError("That answer is no longer in the conversation.")

    def shelve(self, shelf: Shelf) -> None:
        """The model starts afresh on other data, and the page keeps what was said."""
        changed = shelf.documents is not self.shelf.documents or _choice(shelf) != _choice(self.shelf)
        data = shelf.data  # refuses before anything has changed
        self.shelf = shelf
        if not changed:
            return
        self.stop()
        self.turns = self.turns[:-1] if self.turns and self.turns[-1].state == "note" else self.turns
        if self.turns:
            about = listed(data.names, 4) if len(data) else "no data"
            about += f" from {shelf.start}" * bool(shelf.start) + f" to {shelf.end}" * bool(shelf.end)
            about += f", with {counted(len(shelf.documents), 'document')}" if shelf.documents else ""
            self.turns.append(Turn(next(self._ids), "", state="note", text=f"A fresh start, about {about}"))
        self._since, self.shown, self.revision = len(self.turns), None, self.revision + 1

    def ask(self, question: str) -> None:
        before = next((turn.chat for turn in reversed(self.current) if turn.state == "done" and turn.chat), None)
        self._begin(question.strip(), partial(turns.ask, before, self.shelf.data, self.shelf.documents))

    def rerun(self, number: int, form: Form) -> None:
        if (plan := self.turn(number).plan) is None:
            raise InputError("That answer has no forecast to run again.")
        self._begin(f"Rerun: {form.scenario.strip() or 'the forecast'}", partial(turns.rerun, plan, form))

    def retry(self) -> None:
        """The last turn again, in its place. One that was finished is drawn anew, as greedy would repeat it."""
        if self.current and not self.busy and (last := self.turns[-1]).work:
            self.turns.pop()
            self._begin(last.question, last.work, last.draw + (last.state == "done"))

    def stop(self) -> None:
        for turn in self.turns:
            if turn.state == "running":
                turn.state = "stopped"

    def clear(self) -> None:
        self.stop()
        self.turns, self.shown, self._since = [], None, 0

    def _begin(self, question: str, work: "Callable[[Assistant, Turn], None]", draw: int = 0) -> None:
        if question and not self.busy:
            self.shown = turn = Turn(next(self._ids), question, work, draw=draw)
            self.turns.append(turn)
            self.model.start(turn)

    @property
    def marking(self) -> Turn | None:
        """The turn shown, once it has evidence to mark."""
        turn = self.shown
        if turn is None or turn.state != "done" or turn.answer is None:
            return None
        return turn if concerned(turn.answer.data, turn.answer.evidence) and turn.plan is None else None

    def panels(self) -> list[Panel]:
        """The chosen series, and any other that the evidence is about. Those come first if there are too many."""
        data, answer = self.shelf.data, self.marking.answer if self.marking else None
        if answer is None:
            return [marked(one, ()) for one in data.series[:MAX_PANELS]]
        names = list(dict.fromkeys((*concerned(answer.data, answer.evidence), *data.names)))[:MAX_PANELS]
        return [marked(one, answer.evidence) for one in answer.data if one.name in names]


def _choice(shelf: Shelf) -> tuple[object, ...]:
    return [file.data for file in shelf.files.values() if file.data], set(shelf.names), shelf.start, shelf.end

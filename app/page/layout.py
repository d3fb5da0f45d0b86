"""The page in Gradio: its controls, and the events that join them to the desk."""

import asyncio
from collections.abc import AsyncIterator, Callable
from importlib.resources import files
from typing import Any

import gradio as gr

from chatts_mm.app.page import desk as actions
from chatts_mm.app.page import views
from chatts_mm.app.page.desk import Desk
from chatts_mm.app.page.guard import COOKIE
from chatts_mm.app.page.visit import Visit
from chatts_mm.reading.days import ORDERS

_TICK_SECONDS = 0.06
_SWEEP = 60, 300
"""Seconds: how often uploads that no page came back for are deleted, and at what age."""
_QUIETLY: dict[str, Any] = {
    "show_progress": "hidden",
    "api_visibility": "private",
    "concurrency_limit": None,
    "trigger_mode": "multiple",
}
_TITLE = "<h1>chatts-mm</h1><p>Ask a time series a question. Every figure is measured from the data.</p>"

Updates = dict[Any, Any]


def static(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text(encoding="utf-8")


def _view(name: str) -> gr.HTML:
    """Its value is JSON, which no template sees: a script of that name shows it."""
    script = f"chatts.mount({name!r}, element, () => props.value, watch, (order) => trigger('click', order));"
    return gr.HTML(None, html_template="", js_on_load=script, apply_default_css=False, elem_id=name)


def _who(request: gr.Request) -> tuple[str, str]:
    return dict(request.cookies).get(COOKIE, ""), request.session_hash or ""


class Page:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.blocks = gr.Blocks(title="chatts-mm", analytics_enabled=False, fill_width=True, delete_cache=_SWEEP)
        with self.blocks:
            with gr.Row(elem_id="top"):
                gr.HTML(_TITLE, apply_default_css=False, elem_id="title")
                self.status = _view("status")
            with gr.Row(elem_id="columns"):
                with gr.Column(scale=6, min_width=340, elem_id="left"):
                    self._data_controls()
                with gr.Column(scale=5, min_width=340, elem_id="right"):
                    self.conversation = _view("conversation")
                    self.question = gr.Textbox(
                        label="Question",
                        placeholder="Ask, forecast or generate",
                        show_label=False,
                        container=False,
                        max_lines=6,
                        submit_btn=True,
                        elem_id="question",
                    )
            self._wire()

    def _data_controls(self) -> None:
        with gr.Row(elem_id="drops"):
            self.uploads = gr.File(file_count="multiple", show_label=False, scale=3, min_width=180, elem_id="uploads")
            self.documents = gr.File(show_label=False, scale=2, min_width=140, elem_id="documents")
        self.files = _view("files")
        with gr.Row(visible=False, elem_id="choice") as self.choice:
            self.names = gr.Dropdown([], multiselect=True, label="Series", scale=2, min_width=220, elem_id="names")
            self.start = gr.Textbox(label="From", max_lines=1, min_width=130, elem_id="start")
            self.end = gr.Textbox(label="To", max_lines=1, min_width=130, elem_id="end")
        self.plot = _view("plot")
        self.reading = _view("reading")
        with gr.Accordion("Reading options", open=False, visible=False, elem_id="options") as self.accordion:
            orders = [("automatic", ""), *((f"{order} ({words})", order) for order, words in ORDERS.items())]
            with gr.Row():
                self.options = [
                    gr.Dropdown(orders, value="", label="Date order", info="--date-order", filterable=False),
                    gr.Textbox(label="Decimal mark", info="--decimal", placeholder=". or ,", max_lines=1),
                    gr.Textbox(label="Sheet", info="--sheet", placeholder="name or number", max_lines=1),
                    gr.Textbox(label="Encoding", info="--encoding", placeholder="e.g. cp1251", max_lines=1),
                    gr.Textbox(label="Columns", info="--columns", placeholder="e.g. cpu,memory", max_lines=1),
                ]
            self.again = gr.Button("Read again", size="md")

    def _wire(self) -> None:
        talk = [self.conversation, self.question, self.plot, self.files]
        data = [self.reading, self.choice, self.names, self.start, self.end, self.accordion]
        whole = {"outputs": [*talk, *data], **_QUIETLY}
        choice = [self.names, self.start, self.end]
        self.blocks.load(self._enter, **whole).then(self._status, outputs=self.status, **_QUIETLY)
        self.blocks.unload(self._leave)
        for drop, take in ((self.uploads, actions.add_files), (self.documents, actions.attach)):
            drop.upload(self._taking(take, drop), drop, [*talk, *data, drop], **_QUIETLY)
        chosen = [self.names.input, self.start.submit, self.start.blur, self.end.submit, self.end.blur]
        gr.on(chosen, self._choose, choice, **whole | {"trigger_mode": "always_last"})  # in order, so the last holds
        self.again.click(self._read_again, self.options, **whole)
        gr.on([self.files.click, self.plot.click], self._click, **whole)
        self.conversation.click(self._say, outputs=talk, **_QUIETLY)
        self.question.submit(self._ask, self.question, talk, **_QUIETLY)
        self.question.stop(self._stop, outputs=talk, **_QUIETLY)

    def _enter(self, request: gr.Request) -> Updates:
        return self._all(self._desk.enter(*_who(request)))

    def _leave(self, request: gr.Request) -> None:
        self._desk.leave(*_who(request))

    async def _status(self) -> AsyncIterator[views.Json]:
        loaded = self._desk.model.loaded
        yield {"state": "loading", "text": "Loading the model"}
        while not loaded.done():
            await asyncio.sleep(4 * _TICK_SECONDS)
        error = loaded.exception()
        yield {"state": "failed", "text": str(error)} if error else {"state": "ready", "text": "Model ready"}

    def _changed(self, request: gr.Request, how: Callable[..., None], *inputs: Any) -> Updates:
        return self._all(self._desk.change(*_who(request), lambda visit: how(visit, *inputs)))

    def _taking(self, take: Callable[..., None], drop: gr.File) -> Callable[..., Updates]:
        def taking(request: gr.Request, uploaded: Any) -> Updates:
            return self._changed(request, take, uploaded) | {drop: None}

        return taking

    def _read_again(self, request: gr.Request, *typed: str | None) -> Updates:
        return self._changed(request, actions.read_again, *typed)

    def _choose(self, request: gr.Request, names: list[str] | None, start: str, end: str) -> Updates:
        """The visitor may be typing in the next field, so the fields are only written to undo a refused choice."""
        visit = self._desk.change(*_who(request), lambda visit: actions.choose(visit, names, start, end))
        return self._all(visit) if visit.problem else self._talk(visit) | {self.reading: views.reading(visit)}

    def _click(self, request: gr.Request, event: gr.EventData) -> Updates:
        return self._changed(request, actions.act, event._data)

    def _stop(self, request: gr.Request) -> Updates:
        return self._talk(self._desk.change(*_who(request), Visit.stop))

    async def _say(self, request: gr.Request, event: gr.EventData) -> AsyncIterator[Updates]:
        async for updates in self._following(request, lambda visit: actions.act(visit, event._data)):
            yield updates

    async def _ask(self, request: gr.Request, question: str) -> AsyncIterator[Updates]:
        async for updates in self._following(request, lambda visit: visit.ask(question), typed=True):
            yield updates

    async def _following(
        self, request: gr.Request, how: Callable[[Visit], None], *, typed: bool = False
    ) -> AsyncIterator[Updates]:
        """The change, and then any turn that it began, as it grows."""
        known = self._desk.visits.get(_who(request))
        before = list(known.turns) if known else []
        visit = await asyncio.to_thread(self._desk.change, *_who(request), how)
        turn = next((one for one in visit.turns if one not in before), None)
        yield await asyncio.to_thread(self._talk, visit, clear=typed and turn is not None)
        if turn is None:
            return
        sent = None
        while turn.state == "running":
            if sent != (sent := (turn.text, visit.model.loaded.done())):
                yield {self.conversation: views.conversation(visit)}
            await asyncio.sleep(_TICK_SECONDS)
        yield await asyncio.to_thread(self._talk, visit)

    def _talk(self, visit: Visit, *, clear: bool = False) -> Updates:
        busy = visit.busy
        return {
            self.conversation: views.conversation(visit),
            self.question: gr.update(submit_btn=not busy, stop_btn=busy) | ({"value": ""} if clear else {}),
            self.plot: views.plot(visit),
            self.files: views.files(visit),
        }

    def _all(self, visit: Visit) -> Updates:
        shelf = visit.shelf
        first, last = views.extent(shelf.whole)
        advised = any("--" in text for text in views.files(visit)["problems"])
        return self._talk(visit) | {
            self.reading: views.reading(visit),
            self.choice: gr.update(visible=bool(len(shelf.whole))),
            self.names: gr.update(choices=shelf.whole.names, value=list(shelf.names)),
            self.start: gr.update(placeholder=first, value=shelf.start),
            self.end: gr.update(placeholder=last, value=shelf.end),
            self.accordion: gr.update(visible=bool(shelf.files) or advised) | ({"open": True} if advised else {}),
        }

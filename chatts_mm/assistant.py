"""The assistant: the one public class. Whatever needs torch is imported on first use, as a question does not."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chatts_mm.answer import Answer
from chatts_mm.chat import Chat
from chatts_mm.detection import joining
from chatts_mm.detection import routes as detection
from chatts_mm.detection.origins import origin
from chatts_mm.detection.report import Report
from chatts_mm.detection.rulebook import NO_RULES, read_rules
from chatts_mm.detection.rules import with_rules
from chatts_mm.documents import read_documents
from chatts_mm.encoders.once import built_once
from chatts_mm.encoders.text import SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.forecasting import COUNT
from chatts_mm.foreign_chat import ESTIMATES, ForeignChat, NoReader, log_notice, needs_our_model
from chatts_mm.measure.names.resolve import NameResolver
from chatts_mm.measure.runtime import Operation, Runtime
from chatts_mm.model.backend import Backend, Remote
from chatts_mm.model.checkpoint import Checkpoint
from chatts_mm.model.engine import Engine, Sampling
from chatts_mm.model.engine_names import chosen
from chatts_mm.model.opening import open_backend
from chatts_mm.model.prompting import Prompter
from chatts_mm.perception import Perception
from chatts_mm.reading.read import read_series
from chatts_mm.restating import Reader
from chatts_mm.series import SeriesSet

if TYPE_CHECKING:
    from chatts_mm.diffusion.decoder import Decoder
    from chatts_mm.forecasting.case import Agents
    from chatts_mm.forecasting.forecast import Forecast
    from chatts_mm.forecasting.forecaster import Forecaster
    from chatts_mm.generation.drawing import Method
    from chatts_mm.generation.generated import Generated
    from chatts_mm.generation.head import GenerationHead
    from chatts_mm.model.foreign.engine import ForeignEngine
    from chatts_mm.model.modeling import ChatTSForCausalLM


class Assistant:
    """Answers questions about series; generates, edits and forecasts them; finds anomalies.

    Any number of threads may share it. Each `Chat` is for one thread at a time.
    """

    def __init__(self, backend: Backend, processor: Prompter, checkpoint: str | Path | None = None) -> None:
        """`checkpoint` is the one that the backend runs. Its diffusion decoder is used, if it has one."""
        self.backend, self.processor, self._checkpoint = backend, processor, checkpoint
        self._engine, embed = Engine(backend, processor), SentenceEncoder()
        self._runtime_for = partial(Runtime, perceive=Perception(backend.sight), embed=embed)
        self._equip(Reader(self._engine), embed, checkpoint)

    @built_once
    def model(self) -> "ChatTSForCausalLM":
        """In torch. Unless the engine runs on it, it is loaded when first asked for."""
        from chatts_mm.model.loading import load

        return getattr(self.backend, "model", None) or load(self._checkpoint)[0]

    def _equip(self, reader: Reader, embed: SentenceEncoder, decoder: str | Path | None) -> None:
        self.reader, self._embed, self._decoder_name = reader, embed, decoder

    @built_once
    def _head(self) -> "GenerationHead":
        from chatts_mm.diffusion.decoder import load_decoder
        from chatts_mm.generation.head import GenerationHead

        return GenerationHead(partial(load_decoder, self._decoder_name, self._embed))

    @built_once
    def forecaster(self) -> "Forecaster":
        from chatts_mm.forecasting.agents import LocalAgents
        from chatts_mm.forecasting.forecaster import Forecaster

        return Forecaster(LocalAgents(self.reader), self._embed, self._decoder_name, lambda: self.decoder)

    @property
    def decoder(self) -> "Decoder":
        return self._head.decoder

    @classmethod
    def from_pretrained(
        cls,
        name: str | Path | None = None,
        *,
        engine: str = "auto",
        vllm_url: str | None = None,
        vllm_options: str | Sequence[str] = (),
    ) -> "Assistant":
        """The bundled checkpoint, or one in a folder or on the hub. That may be one of ChatTS's own.

        On a CPU, the language model runs in 8 bits on the `engine` "onnx". With "torch", it stays in float32.
        With "vllm", it runs on a `vllm serve` that is started with the `vllm_options`, or on the one at `vllm_url`.
        """
        if chosen(engine, vllm_url, vllm_options) != "vllm" and (checkpoint := Checkpoint.named(name)).foreign:
            from chatts_mm.model.foreign.weights import load_foreign

            return _ForeignAssistant(load_foreign(checkpoint))
        return cls(*open_backend(name, engine, vllm_url, vllm_options), name)

    @property
    def remote(self) -> Remote | None:
        """The backend, if it runs in another process."""
        return backend if isinstance(backend := getattr(self, "backend", None), Remote) else None

    def chat(
        self,
        data: Any = None,
        *,
        documents: Any = None,
        measure: bool = True,
        temperature: float = 0.0,
        seed: int | None = None,
    ) -> Chat:
        """A conversation about `data`: anything that `read_series` takes or returns, or None.

        Forecasts and findings draw on the dated `documents`.
        Without `measure`, the model answers from its patch tokens alone, so its figures are estimates.
        """
        sampling = Sampling.seeded(temperature, seed)
        series = SeriesSet(()) if data is None else read_series(data)
        unnamed = series.names == [f"series {i + 1}" for i in range(len(series))]
        return self._chat(series, documents, seed, unnamed=unnamed, measure=measure, sampling=sampling)

    def _chat(
        self, series: SeriesSet, documents: Any, seed: int | None, *, unnamed: bool, measure: bool, sampling: Sampling
    ) -> Chat:
        dated = None if documents is None else read_documents(documents)

        @cache
        def drawing() -> Mapping[str, Operation]:
            from chatts_mm.forecasting.routes import route
            from chatts_mm.generation.routes import routes

            return routes(self._head, seed or 0) | {"forecast": route(self.forecaster, dated, seed or 0)}

        own = {op: _deferred(drawing) for op in ("generate", "edit", "forecast")}
        own["detect"] = detection.route(dated, cache(self.reader.restate), self._embed, seed or 0)
        own["origin"] = origin
        runtime_for = partial(self._runtime_for, routes=own)
        return Chat(self._engine, runtime_for, series, unnamed=unnamed, measure=measure, sampling=sampling)

    def ask(
        self,
        question: str,
        data: Any = None,
        *,
        documents: Any = None,
        measure: bool = True,
        temperature: float = 0.0,
        seed: int | None = None,
    ) -> Answer:
        """One question, with no conversation kept."""
        return self.chat(data, documents=documents, measure=measure, temperature=temperature, seed=seed).send(question)

    def generate(
        self,
        description: str = "",
        length: int | None = None,
        count: int | None = None,
        seed: int = 0,
        *,
        like: Any = None,
        method: "Method | None" = None,
    ) -> "Generated":
        """New series from words, or with the character of the data `like`.

        `length` and `count` override the description. If neither gives them, there is one sample of 256 points.
        """
        from chatts_mm.generation.head import Options

        if not description.strip() and like is None:
            raise InputError("Describe the series, or give data to imitate.")
        request = self.chat(like).request("generate", description.strip() or "more data like this")
        return self._head.generate(request, Options(length, count, seed, like is not None, method or Options.method))

    def edit(self, data: Any, instruction: str, seed: int = 0, count: int = 1) -> "Generated":
        """All of the data's series: those that the instruction names are changed, or every one if it names none."""
        from chatts_mm.generation.head import Options

        request = self.chat(data).request("edit", instruction)
        return self._head.edit_among(request, Options(count=count, seed=seed))

    def forecast(
        self,
        data: Any,
        horizon: int | str = 12,
        scenario: str | None = None,
        documents: Any = None,
        anchors: Any = None,
        seed: int = 0,
        count: int = COUNT,
        *,
        guidance: Any = None,
        agents: "Agents | None" = None,
    ) -> "Forecast":
        """Each series' next `horizon` steps, under a `scenario` in words and in the light of dated `documents`.

        The horizon may be words, such as "two weeks".
        `anchors` are `(step, low, high[, confidence])`, or a list of those for each series' name. They overrule the
        agents' where they overlap. A `guidance`, such as an edited `result.guidance`, replaces the agents altogether.
        """
        from chatts_mm.forecasting.order import read_order

        order = read_order(data, horizon, scenario, documents, anchors, guidance, count=count, seed=seed)
        return self.forecaster.forecast(order, agents)

    def detect(
        self,
        data: Any,
        documents: Any = None,
        *,
        rules: str | None = None,
        mindts: str | Path | None = None,
        save_mindts: str | Path | None = None,
        seed: int = 0,
    ) -> Report:
        """As `chatts_mm.detect`, and each incident is tested by the `rules`, a text that the model reads."""
        series, book = read_series(data), () if rules is None else read_rules(rules, self.reader.restate)
        if rules is not None and not book:
            raise InputError(NO_RULES)
        found = joining.detect(series, documents, mindts=mindts, save_mindts=save_mindts, seed=seed, embed=self._embed)
        return with_rules(found, book, NameResolver(series, self._embed))


def _deferred(operations: Callable[[], Mapping[str, Operation]]) -> Operation:
    return lambda request: operations()[request.call.op](request)


class _ForeignAssistant(Assistant):
    """On one of ChatTS's own checkpoints. It answers questions, and does whatever needs no language model."""

    def __init__(self, engine: "ForeignEngine") -> None:
        self._foreign, self._warned = engine, False
        self._equip(NoReader(), SentenceEncoder(), None)

    def _chat(
        self, series: SeriesSet, documents: Any, seed: int | None, *, unnamed: bool, measure: bool, sampling: Sampling
    ) -> Chat:
        if documents is not None:
            raise needs_our_model("read documents")
        if not self._warned:
            self._warned = True
            log_notice(ESTIMATES)
        return ForeignChat(self._foreign, series, unnamed=unnamed, sampling=sampling)

"""The assistant: the one public class."""

from functools import partial
from pathlib import Path
from typing import Any, Self

from chatts_mm.answer import Answer
from chatts_mm.chat import Chat
from chatts_mm.encoders.text import SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.measure.runtime import Runtime
from chatts_mm.model.engine import LocalEngine, Sampling
from chatts_mm.model.loading import load
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.perception import Perception
from chatts_mm.reading.read import read_series
from chatts_mm.series import SeriesSet


class Assistant:
    """Answers questions about series. One assistant serves one thread at a time."""

    def __init__(self, model: ChatTSForCausalLM, processor: ChatTSProcessor) -> None:
        self.model, self.processor = model, processor
        self._engine = LocalEngine(model, processor)
        self._runtime_for = partial(Runtime, perceive=Perception(model.tower.encoder), embed=SentenceEncoder())

    @classmethod
    def from_pretrained(cls, name: str | Path | None = None) -> Self:
        """The bundled checkpoint, or one in a folder or on the hub."""
        return cls(*load(name))

    def chat(
        self, data: Any = None, *, measure: bool = True, temperature: float = 0.0, seed: int | None = None
    ) -> Chat:
        """A conversation about `data`: anything that `read_series` takes or returns, or None.

        Without `measure`, the model answers from its patch tokens alone, so its figures are estimates.
        """
        if temperature < 0:
            raise InputError("The temperature cannot be negative.")
        sampling = Sampling(temperature)
        sampling.generator.seed() if seed is None else sampling.generator.manual_seed(seed)
        series = SeriesSet(()) if data is None else read_series(data)
        unnamed = series.names == [f"series {i + 1}" for i in range(len(series))]
        return Chat(self._engine, self._runtime_for, series, unnamed=unnamed, measure=measure, sampling=sampling)

    def ask(
        self,
        question: str,
        data: Any = None,
        *,
        measure: bool = True,
        temperature: float = 0.0,
        seed: int | None = None,
    ) -> Answer:
        """One question, with no conversation kept."""
        return self.chat(data, measure=measure, temperature=temperature, seed=seed).send(question)

"""The language model in 8 bits on ONNX Runtime. The steps of concurrent conversations run as one batch."""

import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chatts_mm.encoders.overview import Floats32, Patches
from chatts_mm.model.backend import Prediction
from chatts_mm.model.batching import Batcher
from chatts_mm.model.embedder import Embedder
from chatts_mm.model.onnx_runner import Chunk, Runner
from chatts_mm.model.prompt_cache import PromptCache, Slot

_SLOTS, _KEPT, _POSITIONS = 16, 8, 1024
_SHORT = 12
"""A job with more new tokens runs alone, since attention pads a batch to its longest."""
_CHUNK = 256
"""The most tokens of a prompt that others wait behind."""
_FULL = 16
"""Drafts fill a step up to so many tokens. They save passes over the weights, which cost each of a batch little."""


@dataclass(eq=False)
class _Job:
    ids: tuple[int, ...]
    series: Sequence[Patches]
    draft: tuple[int, ...]
    slot: Slot | None = None
    outcome: Floats32 | Exception | None = None

    @property
    def done(self) -> bool:
        return self.outcome is not None

    @property
    def positions(self) -> int:
        """With one for the runner's padding."""
        return len(self.ids) + len(self.draft) + 1

    @property
    def unread(self) -> int:
        return len(self.ids) - len(self.slot.held if self.slot else ())


class OnnxBackend:
    def __init__(self, folder: Path, text: dict[str, Any]) -> None:
        """`folder` is the conversion of a language model with the settings `text`."""
        self.sight, self._run, self._name = Embedder(folder), Runner(folder), folder.name
        self._sizes = text["num_hidden_layers"], text["num_key_value_heads"], self._run.head
        self._usual = PromptCache(self._sizes, _SLOTS, _KEPT, _POSITIONS)
        self._long = PromptCache(self._sizes, 1, 1, _POSITIONS)
        """Longer prompts take turns in one slot, which grows to the longest."""
        self._batcher = Batcher(self._step)

    def predict(
        self, ids: Sequence[int], series: Sequence[Patches], draft: Sequence[int], room: int
    ) -> Generator[Prediction, None, None]:
        job = _Job(tuple(ids), series, tuple(draft))
        for drafted, scores in (slot.scored for slot in self._usual.slots):
            if 0 <= (left := len(drafted) - len(ids)) < len(scores) - 1 and drafted[: len(ids)] == job.ids:
                yield Prediction(scores[-1 - left])  # an earlier draft ran on into this line
                return
        self._batcher.finish(job)
        if isinstance(job.outcome, Exception):
            raise job.outcome
        assert job.outcome is not None
        yield from map(Prediction, job.outcome, [*job.draft, None])

    def likeliest(self, prompts: Sequence[list[int]], tokens: Sequence[int]) -> list[int]:
        return [int(next(self.predict(ids, (), (), 1)).logits[list(tokens)].argmax()) for ids in prompts]

    def fingerprint(self) -> str:
        return f"onnx {self._name}"

    def _step(self, jobs: list[_Job]) -> list[_Job]:
        """Advance the job that has waited longest, with all that can run beside it."""
        self._place(jobs)
        if not (batch := [job for job in jobs if job.slot]):
            return []
        cache = self._usual if batch[0].slot in self._usual.slots else self._long
        if batch[0].unread > _SHORT:
            del batch[1:]
        else:
            batch = [job for job in batch if job.slot in cache.slots and job.unread <= _SHORT]
        try:
            self._advance(cache, batch)
        except Exception as error:  # each job's own thread raises it
            for job in batch:
                job.outcome = error
        return batch

    def _place(self, jobs: list[_Job]) -> None:
        """Conversations that go on get their slots back, and then new ones get any that are spare."""
        busy = {job.slot for job in jobs if job.slot}
        for new in (False, True):
            for job in (job for job in jobs if not job.slot):
                cache = self._usual if job.positions <= _POSITIONS else self._long
                if slot := cache.spare(busy) if new else cache.continued(job.ids, busy):
                    if job.positions > cache.positions:
                        source, cache = cache, PromptCache(self._sizes, 1, 1, job.positions + _POSITIONS)
                        self._long, slot = cache, cache.slots[0]
                        cache.assign(slot, job.ids, source)
                    cache.assign(slot, job.ids, self._usual)
                    job.slot = slot
                    busy.add(slot)

    def _advance(self, cache: PromptCache, batch: list[_Job]) -> None:
        chunks, reached = [], []
        for job in batch:
            assert job.slot
            job.draft, start = job.draft[: max(0, _FULL // len(batch) - 1)], len(job.slot.held)
            ids = job.ids + job.draft
            end = len(ids) if job.unread <= _CHUNK else start + _CHUNK
            embeddings = self.sight(ids, job.series, start)[: end - start]
            chunks.append(Chunk(job.slot, embeddings, 1 + len(job.draft) if end == len(ids) else 1))
            reached.append(ids[:end])
        for job, chunk, held, logits in zip(batch, chunks, reached, self._run(cache, chunks), strict=True):
            job.outcome = logits if len(held) >= len(job.ids) else None
            chunk.slot.held, chunk.slot.scored, chunk.slot.used = held, (held, logits), time.monotonic()

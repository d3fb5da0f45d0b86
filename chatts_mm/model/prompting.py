"""Text and series to token ids. Users' text is only ever text: it cannot produce a chat token or a patch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from tokenizers import Tokenizer

from chatts_mm.encoders.overview import Patches
from chatts_mm.errors import InputError
from chatts_mm.series import Floats, Series
from chatts_mm.transcript import CALL, PLACEHOLDER, VERDICT, Turn

OVERVIEW_TOKENS = 32
"""Shared among the series when the model can measure; for each series when it can only look."""
PLACEHOLDER_TOKENS = 4096
"""Shared among the series that placeholders name. Any that do not fit their share are shortened."""
_MEASURED_PLACEHOLDER_TOKENS = 128
"""The same when the model can measure, since operations see every point."""
_MAX_ENCODED_TOKENS = 512
_NAME_CHARACTERS = 40


@dataclass
class Prompt:
    """`ids` are negative at patch tokens. `written` marks the tokens that the model itself writes."""

    ids: list[int] = field(default_factory=list)
    written: list[bool] = field(default_factory=list)
    series: list[Patches] = field(default_factory=list)

    def add(self, ids: list[int], written: bool = False) -> None:
        self.ids += ids
        self.written += [written] * len(ids)


def scale_prefix(values: Floats) -> str:
    """The offset and scale that normalisation removes, as the lowest and highest value."""
    if not np.isfinite(values).any():
        return f"[empty, {len(values)} points]"
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    digits = 4 + (max(0, int(np.log10(max(abs(low), abs(high)) / (high - low)))) if high > low else 0)
    return f"[{low:.{digits}g} to {high:.{digits}g}, {len(values)} points]"


class Prompter:
    """Any number of threads may share it. It takes over the tokenizer, whose texts end in the token `eos`."""

    def __init__(self, tokens: Tokenizer, eos: int, patch_size: int) -> None:
        tokens.encode_special_tokens = True
        tokens.no_padding()
        tokens.no_truncation()
        self._tokens, self.patch_size = tokens, patch_size
        # ChatML's markers where the vocabulary has them, as Qwen's and SmolLM's do.
        start, end = map(tokens.token_to_id, ("<|im_start|>", "<|im_end|>"))
        self._open, self.end_of_turn = [] if start is None else [int(start)], int(eos if end is None else end)

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._tokens.encode_special_tokens = True  # a pickled tokenizer forgets it

    def encode(self, text: str) -> list[int]:
        return list(self._tokens.encode(text, add_special_tokens=False).ids)

    def text_of(self, ids: Sequence[int]) -> str:
        return str(self._tokens.decode(ids, skip_special_tokens=False))

    def token_spans(self, text: str) -> list[tuple[int, int]]:
        """Where each token starts and ends in the text."""
        return list(self._tokens.encode(text, add_special_tokens=False).offsets)

    def special_tokens(self) -> set[int]:
        return {token for token, added in self._tokens.get_added_tokens_decoder().items() if added.special}

    def patches(self, series: Series, tokens: int) -> Patches:
        return Patches.of(series.values, self.patch_size, tokens)

    def prompt(
        self,
        series: Sequence[Series],
        turns: Sequence[Turn],
        measuring: bool,
        patches: Callable[[Series, int], Patches] | None = None,
    ) -> Prompt:
        """The conversation so far. The last turn stays open unless its last step has its text.

        The series go where a question has placeholders; if none has, an overview of each opens the prompt.
        `patches` stands in for the method of that name, so that a conversation can cache it.
        """
        prompt = Prompt()

        def show(one: Series, tokens: int) -> None:
            if not measuring:
                prompt.add(self.encode(scale_prefix(one.values)))
            prompt.series.append((patches or self.patches)(one, tokens))
            prompt.add(prompt.series[-1].keys)

        if series and not any(PLACEHOLDER in turn.question for turn in turns):
            prompt.add(self._open + self.encode("system"))
            for one in series:
                prompt.add(self.encode(f"\n{' '.join(one.name.split())[:_NAME_CHARACTERS]}"))
                show(one, max(2, OVERVIEW_TOKENS // (len(series) + 1)) if measuring else OVERVIEW_TOKENS)
            prompt.add([self.end_of_turn])
        for turn in turns:
            prompt.add(self._open + self.encode("user\n"))
            first, *rest = turn.question.split(PLACEHOLDER)
            prompt.add(self.encode(first))
            budget = _MEASURED_PLACEHOLDER_TOKENS if measuring else PLACEHOLDER_TOKENS
            for one, text in zip(series, rest, strict=False):
                show(one, min(_MAX_ENCODED_TOKENS, max(1, budget // len(series))))
                prompt.add(self.encode(text))
            prompt.add([self.end_of_turn, *self._open, *self.encode("assistant\n")])
            self._add_reply(prompt, turn)
        return prompt

    def _add_reply(self, prompt: Prompt, turn: Turn) -> None:
        for step in turn.steps:
            if step.call is not None:
                ids, given = self.encode(f"{CALL}{step.call}\n"), self.encode(CALL + step.given) if step.given else []
                prompt.add(given)
                prompt.add(ids[len(given) :], written=True)
            if step.verdict is not None:
                prompt.add(self.encode(f"{VERDICT}{step.verdict}\n"))
            if step.text is not None:
                ending = [self.end_of_turn] if step is turn.steps[-1] else self.encode("\n")
                prompt.add(self.encode(step.text) + ending, written=True)


def check_placeholders(text: str, series: int) -> None:
    if (count := text.count(PLACEHOLDER)) != series:
        raise InputError(
            f"The question has {count} {PLACEHOLDER} placeholders but there are {series} series. "
            "Give one placeholder for each series, or none."
        )

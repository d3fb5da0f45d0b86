"""A language stage's batches: rows drawn from the generated sets of its mix, and rows taken in turn from its files."""

import math
import os
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from chatts_mm.dice import Dice
from chatts_mm.errors import InputError
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.model.prompting import Prompt
from chatts_mm.train.loop import Batch, last_checkpoint
from chatts_mm.train.mixture import SETS
from chatts_mm.train.own_rows import OwnRows, tell
from chatts_mm.train.packing import Row, collate
from chatts_mm.train.recipe import AlignStage
from chatts_mm.writing import whole_file

_NEARLY_FULL = 50
_DRAWS = 8
_TRIES = 100


def drawn_row(processor: ChatTSProcessor, stage: AlignStage, dice: Dice) -> tuple[Row, list[Prompt]]:
    """A row from the stage's generated sets, and the conversations in it."""
    sets = {name: share for name, share in stage.mix.items() if name in SETS}
    row, prompts = Row(stage.row_tokens), list[Prompt]()
    for _ in range(_TRIES):
        # One set to a row, so that the mix gives each set's share of tokens and long prompts find room.
        draw = SETS[dice.choices(list(sets), list(sets.values()))[0]]
        for _ in range(_DRAWS):
            if row.free > _NEARLY_FULL:
                dialogue = draw(dice)
                offered = (processor.prompt(dialogue.data.series, one, dialogue.measuring) for one in dialogue.threads)
                prompts += filter(row.add, offered)
        if row.targets:
            return row, prompts
    raise InputError(f"No conversation of the mix fits a row of {stage.row_tokens} tokens. Raise row_tokens.")


class Batches:
    """Batch `i` depends on `i`, the seed and the name of the stage's folder alone. Making this checks the files."""

    def __init__(self, processor: ChatTSProcessor, stage: AlignStage, folder: Path, seed: int) -> None:
        if not stage.mix or not set(stage.mix) <= {*SETS, *stage.files}:
            raise InputError(
                f'[{folder.name}.mix] must give weights for some of: {", ".join(SETS)}, or a file as "NAME.jsonl".'
            )
        self._processor, self._folder, self._stream = processor, folder, f"{folder.name} {seed}"
        self._files: list[tuple[OwnRows, Fraction]] = []
        """Each with its share of the rows that the files before it leave."""
        left = sum(map(Fraction, stage.mix.values()))
        for name, path in stage.files.items():
            share = Fraction(stage.mix[name])
            self._files.append((OwnRows(path, processor, stage, folder.parent / "data"), share / left))
            left -= share
        self._keep_to_the_same_files()
        self.stage = stage
        needed = (math.ceil(stage.epochs * len(file) / rows) for file, rows in self._rows_in_a_step())
        self.stage = replace(stage, steps=max([stage.steps, *needed]))

    def __call__(self, index: int) -> Batch:
        dice, first = Dice(f"{self._stream} {index}"), index * self.stage.batch_rows
        return collate([self._row(first + i, dice) for i in range(self.stage.batch_rows)])

    def tell_plan(self) -> None:
        for file, rows in self._rows_in_a_step():
            epochs, steps = float(self.stage.steps * rows / len(file)), self.stage.steps
            plan = f"{file.path}: {file.examples:,} examples, seen {epochs:.1f} times in {steps:,} steps."
            tell(plan + f" To see them all takes {math.ceil(len(file) / rows):,} steps." * (epochs < 1))
            file.tell_cautions()

    def _row(self, index: int, dice: Dice) -> Row:
        """A file's rows are spread evenly, so the index says how many came before and none is passed over."""
        for file, share in self._files:
            before = math.ceil(index * share)
            if math.ceil((index + 1) * share) > before:
                row = Row(self.stage.row_tokens)
                for prompt in file.row(before, self._stream):
                    row.add(prompt)
                return row
            index -= before
        return drawn_row(self._processor, self.stage, dice)[0]

    def _rows_in_a_step(self) -> list[tuple[OwnRows, Fraction]]:
        left = Fraction(self.stage.batch_rows * self.stage.accumulation * int(os.environ.get("WORLD_SIZE", "1")))
        counts = []
        for file, share in self._files:
            counts.append((file, left * share))
            left *= 1 - share
        return counts

    def _keep_to_the_same_files(self) -> None:
        """Resuming a finished run on other data would learn none of it."""
        digests, record = "\n".join(file.digest for file, _ in self._files), self._folder / "files.sha256"
        if last_checkpoint(self._folder):
            if digests != (record.read_text() if record.exists() else ""):
                raise InputError(f"{self._folder.parent} holds a run on other data. Give another --output.")
        elif digests:
            self._folder.mkdir(parents=True, exist_ok=True)
            with whole_file(record) as draft:
                draft.write_text(digests)

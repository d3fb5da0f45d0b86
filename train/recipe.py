"""Recipes: the settings of a training run, read from TOML."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chatts_mm.errors import InputError

RECIPES = Path(__file__).parent / "recipes"
GIVEN_FILE = "data"
"""In a mix, the file that --data names."""


@dataclass(frozen=True)
class Stage:
    steps: int = 0
    """With no steps, the stage is skipped and its weights come from `start`."""
    learning_rate: float = 1e-3
    save_steps: int = 100
    compile: bool = False
    """Use torch.compile, which needs a C++ compiler."""
    workers: int | None = None
    """The data loader's processes, from the top of the recipe. By default none on a CPU, and most cores with a GPU."""
    accumulation: int = 1
    """How many batches each rank runs for one step."""


@dataclass(frozen=True)
class EncoderStage(Stage):
    batch_points: int = 32768
    shape: dict[str, int] = field(default_factory=dict)
    """Fields of `EncoderConfig`."""


@dataclass(frozen=True)
class AlignStage(Stage):
    row_tokens: int = 512
    batch_rows: int = 4
    lora_rank: int = 16
    """With 0, every weight of the language model is trained. An adapter that is already there keeps its rank."""
    projector_learning_rate: float | None = None
    """With AdamW: a new projector needs a higher rate than a pretrained model can bear."""
    mix: dict[str, float] = field(default_factory=dict)
    """Each data set's share of the tokens, or that of a file whose name ends in .jsonl."""
    data: str | None = None
    """The file that the mix calls "data"."""
    epochs: float = 0
    """The stage runs past its `steps` until it has seen each file this many times."""
    answer_by_default: bool = False
    """Also teach a file's free text to the model that can measure, which is the one that answers by default."""
    checkpointing: bool = False
    """Compute each layer again in the backward pass, to save memory."""
    zero: int = 0
    """DeepSpeed's ZeRO stage, 2 or 3, from the top of the recipe."""
    offload: str | None = None
    """What ZeRO keeps in the CPU's memory, from the top of the recipe: "optimizer", or with stage 3 "all"."""

    def __post_init__(self) -> None:
        if not all(isinstance(share, int | float) and share >= 0 for share in self.mix.values()):
            raise ValueError('the shares of a mix are numbers from 0, and a file\'s name needs quotes: "my.jsonl" = 1')
        if min(self.row_tokens, self.batch_rows, self.accumulation) < 1 or self.lora_rank < 0:
            raise ValueError("row_tokens, batch_rows and accumulation count from 1, and lora_rank from 0")
        if self.zero not in (0, 2, 3):
            raise ValueError("zero is 2 or 3")
        if self.offload and (self.zero, self.offload) not in ((2, "optimizer"), (3, "optimizer"), (3, "all")):
            raise ValueError('offload is "optimizer" with zero = 2 or 3, or "all" with zero = 3')
        if self.compile and self.zero == 3:
            raise ValueError("layers that zero = 3 partitions cannot be compiled")

    @property
    def files(self) -> dict[str, Path]:
        """By their names in the mix."""
        named = {name: name for name in self.mix if name.lower().endswith(".jsonl")} | {GIVEN_FILE: self.data}
        return {name: Path(path) for name, path in named.items() if path and self.mix.get(name)}


@dataclass(frozen=True)
class DecoderStage(Stage):
    batch_points: int = 16384
    composed: int = 10000
    """How many composed requests join those of the bank."""
    captions: str | None = None
    """A JSONL file of captioned series, to learn in place of the generator's."""
    shape: dict[str, int] | None = None
    """Fields of `DecoderConfig` for a new decoder. Without it, training continues from that of `start`."""


@dataclass(frozen=True)
class ForecastStage(Stage):
    batch_rows: int = 64
    windows: int = 1000
    """How many past forecasts it learns from, at most."""
    method: str = "scenariodiff"
    """Or gpt4mts."""
    synthetic: bool = False
    """Learn from synthetic series, in place of those in the file `data`."""
    data: str | None = None
    columns: str | None = None
    documents: str | None = None
    horizon: int = 12
    context: int = 512
    """How many points the prior reads before each forecast of `data`."""


@dataclass(frozen=True)
class Recipe:
    encoder: EncoderStage
    align: AlignStage
    sft: AlignStage = AlignStage()
    """The second stage. What its table leaves out, other than `steps` and `mix`, is as in the first."""
    backbone: str | None = None
    """Needed unless there is a `start`."""
    decoder: DecoderStage = DecoderStage()
    forecast: ForecastStage = ForecastStage()
    seed: int = 0
    start: str | None = None
    """A checkpoint to continue from: "bundled", a folder or a hub name."""
    encoder_from: str | None = None
    """A checkpoint whose patch encoder a new `backbone` starts with."""

    @property
    def language_stages(self) -> dict[str, AlignStage]:
        """Those of the two that have steps, by name."""
        return {name: stage for name, stage in (("align", self.align), ("sft", self.sft)) if stage.steps}

    @property
    def zero(self) -> int:
        return self.align.zero


_STAGES = {
    "encoder": EncoderStage,
    "align": AlignStage,
    "sft": AlignStage,
    "decoder": DecoderStage,
    "forecast": ForecastStage,
}


def _recipe(table: dict[str, Any]) -> Recipe:
    shared = {"workers": table.pop("workers", None)}
    zero = {"zero": table.pop("zero", 0), "offload": table.pop("offload", None)}
    if any(key in table.get(name, {}) for name in ("align", "sft") for key in zero):
        raise ValueError("zero and offload go at the top, since they hold for both stages")
    table["align"] = table.get("align", {}) | zero
    table["sft"] = table["align"] | {"steps": 0, "mix": {}} | table.get("sft", {})
    recipe = Recipe(**table | {name: stage(**shared | table.get(name, {})) for name, stage in _STAGES.items()})
    if not (recipe.backbone or recipe.start):
        raise ValueError("it needs a backbone or a start")
    if recipe.encoder_from and (recipe.start or recipe.encoder.shape):
        raise ValueError("encoder_from is for a new backbone, and goes with neither a start nor an encoder's shape")
    if recipe.zero and (recipe.encoder.steps or recipe.decoder.steps or recipe.forecast.steps):
        raise ValueError("zero is for [align] and [sft]; train the other parts with a recipe of their own")
    return recipe


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    nested = [key for key in changes if isinstance(changes[key], dict) and isinstance(base.get(key), dict)]
    return base | changes | {key: _merged(base[key], changes[key]) for key in nested}


def _packaged() -> dict[str, Path]:
    return {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}


def _table(path: Path) -> dict[str, Any]:
    """A file that is `like` a packaged recipe gives only what differs."""
    table = tomllib.loads(path.read_text(encoding="utf-8"))
    if (like := table.pop("like", None)) is None:
        return table
    if str(like) not in _packaged():
        raise ValueError(f"like names one of: {', '.join(_packaged())}")
    return _merged(_table(_packaged()[like]), table)


def load_recipe(name: str) -> Recipe:
    """A packaged recipe by name, or a TOML file by path."""
    path = _packaged().get(name, Path(name))
    if not path.is_file():
        raise InputError(f"There is no recipe {name!r}. Give a TOML file or one of: {', '.join(_packaged())}.")
    try:
        return _recipe(_table(path))
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is not a valid recipe: {error}") from error

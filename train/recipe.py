"""Recipes: the settings of a training run, read from TOML."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chatts_mm.errors import InputError

RECIPES = Path(__file__).parent / "recipes"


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
    """Each data set's share of the tokens."""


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


_STAGES = {
    "encoder": EncoderStage,
    "align": AlignStage,
    "sft": AlignStage,
    "decoder": DecoderStage,
    "forecast": ForecastStage,
}


def _recipe(table: dict[str, Any]) -> Recipe:
    shared = {"workers": table.pop("workers", None)}
    table["sft"] = table.get("align", {}) | {"steps": 0, "mix": {}} | table.get("sft", {})
    recipe = Recipe(**table | {name: stage(**shared | table.get(name, {})) for name, stage in _STAGES.items()})
    if not (recipe.backbone or recipe.start):
        raise ValueError("it needs a backbone or a start")
    if recipe.encoder_from and (recipe.start or recipe.encoder.shape):
        raise ValueError("encoder_from is for a new backbone, and goes with neither a start nor an encoder's shape")
    return recipe


def load_recipe(name: str) -> Recipe:
    """A packaged recipe by name, or a TOML file by path."""
    packaged = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
    path = packaged.get(name, Path(name))
    if not path.is_file():
        raise InputError(f"There is no recipe {name!r}. Give a TOML file or one of: {', '.join(packaged)}.")
    try:
        return _recipe(tomllib.loads(path.read_text(encoding="utf-8")))
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is not a valid recipe: {error}") from error

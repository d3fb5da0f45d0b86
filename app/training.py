"""The command that trains a checkpoint."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from chatts_mm.app.options import Columns, Documents
from chatts_mm.app.output import show
from chatts_mm.errors import InputError


def train(
    recipe: Annotated[str, Argument(help="A TOML file, or a name such as cpu, gpu, captions, forecast or gpt4mts.")],
    data: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Your series to forecast, or captioned ones as JSONL.")
    ] = None,
    documents: Documents = None,
    horizon: Annotated[int | None, Option(min=1, help="The steps ahead to fit a forecaster for.")] = None,
    columns: Columns = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The run's folder; runs/RECIPE by default.")] = None,
) -> None:
    """Train a checkpoint. Run the same command again to resume."""
    from chatts_mm.train.recipe import load_recipe

    settings = load_recipe(recipe)
    given = {
        "data": data and str(data),
        "documents": documents and str(documents),
        "horizon": horizon,
        "columns": columns,
    }
    own: dict[str, Any] = {key: value for key, value in given.items() if value}
    if settings.forecast.steps and not settings.forecast.synthetic:
        settings = replace(settings, forecast=replace(settings.forecast, **own))
    elif set(own) - {"data"}:
        raise InputError("--documents, --horizon and --columns are for the recipes forecast and gpt4mts.")
    elif data and not settings.decoder.steps:
        raise InputError("--data is for a recipe that learns from your series: captions, forecast or gpt4mts.")
    elif data:
        settings = replace(settings, decoder=replace(settings.decoder, captions=str(data)))
    from chatts_mm.train import run

    show(str(run.train(settings, output or Path("runs") / Path(recipe).stem)))

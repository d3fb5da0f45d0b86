"""The command that trains a checkpoint."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from chatts_mm.app.options import Columns, Documents
from chatts_mm.app.output import show
from chatts_mm.errors import InputError
from chatts_mm.train.launch import cluster_for, is_first_rank, launch, leave_ranks
from chatts_mm.train.recipe import GIVEN_FILE, AlignStage, Recipe, load_recipe


def _with_conversations(stage: AlignStage, file: str) -> AlignStage:
    """The file fills the mix's place for it, or takes half of TSEvol's, as a teacher's output would."""
    if GIVEN_FILE not in stage.mix and (half := stage.mix.get("tsevol", 0) / 2):
        return replace(stage, data=file, mix=stage.mix | {"tsevol": half, GIVEN_FILE: half})
    return replace(stage, data=file)


def _with_data(recipe: Recipe, own: dict[str, Any]) -> Recipe:
    if recipe.forecast.steps and not recipe.forecast.synthetic:
        return replace(recipe, forecast=replace(recipe.forecast, **own))
    if set(own) - {"data"}:
        raise InputError("--documents, --horizon and --columns are for the recipes forecast and gpt4mts.")
    stages, file = recipe.language_stages, own.get("data")
    if not file:
        if any(GIVEN_FILE in stage.mix and not stage.data for stage in stages.values()):
            raise InputError("This recipe learns from your conversations. Give their JSONL file with --data.")
        return recipe
    if recipe.decoder.steps and not any(GIVEN_FILE in stage.mix for stage in stages.values()):
        return replace(recipe, decoder=replace(recipe.decoder, captions=file))
    changed: dict[str, Any] = {name: _with_conversations(stage, file) for name, stage in stages.items()}
    if not any(GIVEN_FILE in stage.files for stage in changed.values()):
        raise InputError("--data is for a recipe that learns from your data: finetune, captions, forecast or gpt4mts.")
    return replace(recipe, **changed)


def _resized(recipe: Recipe, steps: int | None, row_tokens: int | None) -> Recipe:
    sizes: dict[str, Any] = {"steps": steps, "epochs": 0} if steps else {}
    sizes |= {"row_tokens": row_tokens} if row_tokens else {}
    if sizes and not recipe.language_stages:
        raise InputError("--steps and --row-tokens are for a recipe that trains the language model.")
    changed: dict[str, Any] = {name: replace(stage, **sizes) for name, stage in recipe.language_stages.items()}
    return replace(recipe, **changed)


def train(
    recipe: Annotated[str, Argument(help="A TOML file, or a name such as finetune, qwen3-8b, captions or forecast.")],
    data: Annotated[
        Path | None,
        Option(
            exists=True, dir_okay=False, help="Your conversations or captioned series as JSONL, or series to forecast."
        ),
    ] = None,
    documents: Documents = None,
    horizon: Annotated[int | None, Option(min=1, help="The steps ahead to fit a forecaster for.")] = None,
    columns: Columns = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The run's folder; runs/RECIPE by default.")] = None,
    steps: Annotated[int | None, Option(min=1, help="The steps of each language stage.")] = None,
    row_tokens: Annotated[int | None, Option(min=1, help="The tokens in a row: the longest conversation.")] = None,
    ranks: Annotated[int | None, Option(min=1, help="Processes on this node; by default one for each GPU.")] = None,
    nodes: Annotated[int, Option(min=1, help="How many machines run this command.")] = 1,
    node_rank: Annotated[int, Option(min=0, help="Which of them this is, from 0.")] = 0,
    main_address: Annotated[str | None, Option(help="HOST or HOST:PORT of node 0.")] = None,
) -> None:
    """Train a checkpoint. Run the same command again to resume."""
    given = {
        "data": data and str(data),
        "documents": documents and str(documents),
        "horizon": horizon,
        "columns": columns,
    }
    settings = _with_data(load_recipe(recipe), {key: value for key, value in given.items() if value})
    settings = _resized(settings, steps, row_tokens)
    path = Path(recipe)
    folder = output or Path("runs") / (path.stem if path.is_file() else recipe)
    if cluster := cluster_for(settings, ranks, nodes, node_rank, main_address):
        if any(stage.files for stage in settings.language_stages.values()):
            from chatts_mm.train import run

            run.checked_batches(
                settings, run.open_processor(settings), folder
            )  # names bad lines once, not on each rank
        launch(cluster, sys.argv[1:])
    with redirect_stdout(sys.stderr):  # the Trainer prints its progress
        from chatts_mm.train import run

        finished = run.train(settings, folder)
    leave_ranks()
    if is_first_rank():
        show(str(finished))

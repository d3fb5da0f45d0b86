"""The decoder's stage of a recipe: on the generator's captioned series, or on someone's own."""

from dataclasses import replace
from pathlib import Path

from chatts_mm.data_gen.captioned import Captioned
from chatts_mm.diffusion.config import DecoderConfig
from chatts_mm.diffusion.decoder import Decoder, load_decoder
from chatts_mm.diffusion.denoiser import Denoiser
from chatts_mm.train.diffusion import fit_decoder
from chatts_mm.train.own_captions import OwnCaptions
from chatts_mm.train.recipe import Recipe


def train_decoder(recipe: Recipe, folder: Path) -> Decoder:
    stage = recipe.decoder
    source: OwnCaptions | Captioned
    if stage.captions:
        source = OwnCaptions(Path(stage.captions), stage.batch_points)
    else:
        source = Captioned(stage.composed, stage.batch_points, recipe.seed)
    if stage.shape is None:
        decoder = load_decoder(recipe.start)
    else:
        decoder = Decoder(Denoiser(replace(DecoderConfig(), **stage.shape)))  # type: ignore[arg-type]
    if isinstance(source, OwnCaptions):
        decoder.denoiser.config = replace(decoder.config, units=source.units, length=source.length)
    # Conditioning that was trained around the old weights would not fit the new.
    decoder.denoiser.scenario, decoder.denoiser.config = None, replace(decoder.config, forecasts=False)
    decoder.features.learn(source.captions)
    fit_decoder(decoder, source, stage, folder, recipe.seed)
    return decoder

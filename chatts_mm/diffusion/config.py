"""The decoder's configuration."""

from dataclasses import dataclass

from chatts_mm.encoders.multifocal import FOCI
from chatts_mm.encoders.text import DEFAULT_MODEL

FORMAT_VERSION = 1
MAX_VARIABLES = 8


@dataclass(frozen=True)
class DecoderConfig:
    width: int = 128
    layers: int = 4
    heads: int = 4
    patch_size: int = 8
    """Of the finest resolution. Each further one is four times as coarse."""
    resolutions: int = 3
    stages: int = 3
    foci: tuple[str, ...] = FOCI
    text_model: str = DEFAULT_MODEL
    text_width: int = 384
    focal_width: int = 64
    guidance: float = 1.0
    """The weight of classifier-free guidance; 1 is none."""
    units: tuple[tuple[float, float], ...] = ()
    """For a decoder fitted to someone's own captions: each variable's mean and deviation. It reads words alone."""
    length: int = 256
    """How many points it makes unless told otherwise."""
    forecasts: bool = False
    """Whether it has ScenarioDiff's conditioning."""
    format_version: int = FORMAT_VERSION

"""MindTS's settings."""

from dataclasses import dataclass

from chatts_mm.encoders.text import DEFAULT_MODEL
from chatts_mm.errors import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class MindTSConfig:
    patch_size: int = 6
    patches: int = 8
    """In a window."""
    width: int = 32
    heads: int = 4
    steps: int = 500
    """The most that a fit takes, however long the series."""
    batch_size: int = 32
    learning_rate: float = 5e-3
    text: bool = True
    """False leaves out both views of text, and with them the alignment and the condenser."""
    condenser: bool = True
    keep: float = 0.5
    """The prior probability that the condenser keeps a patch's text."""
    text_model: str = DEFAULT_MODEL
    text_width: int = 384
    topics: int = 16
    """The principal components of the documents' vectors that the network reads."""
    passages: int = 384
    """The most distinct passages of the documents that a fit encodes."""
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        for name in ("patch_size", "patches", "width", "heads", "steps", "batch_size", "topics", "passages"):
            if not isinstance(value := getattr(self, name), int) or value < 1:
                raise InputError(f"MindTS's {name} must be a whole number above 0, not {value!r}.")
        if self.patch_size % 2 or self.patches % 4 or self.width % self.heads:
            raise InputError("MindTS needs an even patch_size, patches in fours, and a width that the heads divide.")
        if not (0 < self.keep < 1 and 0 < self.learning_rate < 1):
            raise InputError("MindTS's keep and learning_rate must lie between 0 and 1.")

    @property
    def window(self) -> int:
        return self.patch_size * self.patches

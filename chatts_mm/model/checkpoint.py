"""Finding a checkpoint and reading its settings. It imports neither torch nor transformers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chatts_mm.encoders.hub import model_file
from chatts_mm.errors import InputError

BUNDLED = Path(__file__).parent.parent / "checkpoint"
ENCODER_FILE = "encoder.safetensors"
MODEL_TYPE, FORMAT_VERSION = "chatts_mm", 1
_FOREIGN = ("Qwen2TSForCausalLM", "Qwen3TSForCausalLM")


def checkpoint_path(name: str | Path | None) -> str:
    return str(BUNDLED if name in (None, "bundled") else name)


def checkpoint_folder(name: str | Path | None) -> Path:
    """On this machine; a hub name is fetched."""
    if Path(path := checkpoint_path(name)).is_dir():
        return Path(path)
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(path))
    except (OSError, ValueError) as error:
        raise InputError(f"{path!r} is neither a folder nor a checkpoint that the hub gives.") from error


def check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"This checkpoint has format {version}. Upgrade chatts-mm to open it.")


def unloadable(name: str | Path | None, cause: object) -> InputError:
    return InputError(f"Could not load the model {str(name or 'bundled')!r}. {str(cause).strip().splitlines()[0]}")


@dataclass(frozen=True)
class Checkpoint:
    """One of ours, or of ChatTS's own. `settings` is its config.json."""

    name: str | Path | None
    settings: dict[str, Any]

    @classmethod
    def named(cls, name: str | Path | None) -> "Checkpoint":
        try:
            found = cls(name, json.loads(model_file(checkpoint_path(name), "config.json").read_bytes()))
            if not found.foreign:
                if found.settings.get("model_type") != MODEL_TYPE:
                    raise InputError("It is neither a chatts-mm checkpoint nor one of ChatTS's.")
                check_format(found.settings.get("format_version", FORMAT_VERSION))
                int(found.patch_size), int(found.text["hidden_size"])
        except InputError as error:
            raise unloadable(name, error) from error
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise unloadable(name, "Its config.json is damaged. Fetch or copy it again.") from error
        return found

    @property
    def foreign(self) -> bool:
        return any(kind in _FOREIGN for kind in self.settings.get("architectures") or ())

    @property
    def backbone(self) -> str | None:
        """The language model that an adapter stands on. A whole checkpoint has none."""
        return self.settings.get("backbone")

    def backbone_folders(self) -> list[Path]:
        """None or one. Its weights may not be there yet, but a hub that cannot be reached is found at once."""
        return [model_file(self.backbone, "config.json").parent] if self.backbone else []

    @property
    def text(self) -> dict[str, Any]:
        """The language model's settings."""
        return dict(self.settings["text_config"])

    @property
    def patch_size(self) -> int:
        return int(self.settings["encoder"]["patch_size"])

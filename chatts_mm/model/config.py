"""The checkpoint's configuration."""

from dataclasses import asdict
from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig

from chatts_mm.encoders.patch_encoder import EncoderConfig
from chatts_mm.model.checkpoint import FORMAT_VERSION, MODEL_TYPE, check_format


class ChatTSConfig(PreTrainedConfig):
    """`backbone` names the language model that an adapter checkpoint stands on; a whole checkpoint has none."""

    model_type = MODEL_TYPE
    sub_configs: ClassVar[dict[str, Any]] = {"text_config": AutoConfig}
    has_no_defaults_at_init = True

    def __init__(
        self,
        text_config: PreTrainedConfig | dict[str, Any],
        encoder: dict[str, int] | None = None,
        backbone: str | None = None,
        format_version: int = FORMAT_VERSION,
        **kwargs: Any,
    ) -> None:
        check_format(format_version)
        self.text_config = AutoConfig.for_model(**text_config) if isinstance(text_config, dict) else text_config
        self.encoder = asdict(EncoderConfig(**(encoder or {})))
        self.backbone = backbone
        self.format_version = format_version
        super().__init__(**kwargs)


AutoConfig.register(ChatTSConfig.model_type, ChatTSConfig)

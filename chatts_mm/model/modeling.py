"""A decoder-only language model with patch tokens spliced among its text."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import safe_open
from safetensors.torch import load_model, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, PreTrainedModel
from transformers.modeling_outputs import CausalLMOutputWithPast

from chatts_mm.encoders.overview import Patches
from chatts_mm.encoders.patch_encoder import EncoderConfig, PatchEncoder
from chatts_mm.encoders.projector import Projector
from chatts_mm.model.checkpoint import ENCODER_FILE, checkpoint_folder
from chatts_mm.model.config import ChatTSConfig

_SHORT = 31


class SeriesTower(nn.Module):
    def __init__(self, config: EncoderConfig, hidden_size: int) -> None:
        super().__init__()
        self.encoder, self.projector = PatchEncoder(config), Projector(config, hidden_size)

    def forward(self, series: Sequence[Patches]) -> Tensor:
        """(all their tokens, hidden). Series of similar length run together, and none affects another."""
        similar: dict[int, list[int]] = {}
        for i, patches in enumerate(series):
            similar.setdefault(max(_SHORT, len(patches.keys) - 1).bit_length(), []).append(i)
        tokens: dict[int, Tensor] = {}
        for members in similar.values():
            features = pad_sequence([torch.from_numpy(series[i].features) for i in members], batch_first=True)
            features = features.to(self.encoder.embed.weight)
            counts = [(len(series[i].values), series[i].length) for i in members]
            sizes, lengths = torch.tensor(counts, device=features.device).unbind(1)
            projected = self.projector(self.encoder(features, sizes), sizes, lengths)
            tokens |= {i: row[: len(series[i].keys)] for i, row in zip(members, projected, strict=True)}
        return torch.cat([tokens[i] for i in range(len(series))])


class ChatTSForCausalLM(PreTrainedModel):
    """Takes the processor's output: `input_ids` is negative wherever a patch token of `series` stands."""

    config_class = ChatTSConfig
    config: ChatTSConfig
    base_model_prefix = "chatts"
    _supports_sdpa = True
    _keep_in_fp32_modules_strict = ["tower"]  # noqa: RUF012

    def __init__(self, config: ChatTSConfig, language_model: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.language_model: Any = language_model or AutoModelForCausalLM.from_config(config.text_config)
        self.tower = SeriesTower(EncoderConfig(**config.encoder), config.text_config.hidden_size)
        self.post_init()  # type: ignore[no-untyped-call]

    def _init_weights(self, module: nn.Module) -> None:
        """The tower keeps PyTorch's initialisation, and the language model has its own."""

    @property
    def has_adapter(self) -> bool:
        return hasattr(self.language_model, "merge_and_unload")

    @classmethod
    def from_backbone(cls, backbone: str, encoder: dict[str, int] | None = None, **options: Any) -> Self:
        """A pretrained language model, from the hub or a folder, with an untrained tower."""
        language_model = AutoModelForCausalLM.from_pretrained(backbone, **{"dtype": torch.float32, **options})
        return cls(ChatTSConfig(deepcopy(language_model.config), encoder, backbone), language_model)

    @classmethod
    def from_pretrained(  # type: ignore[override]
        cls, name: str | Path, *, trainable: bool = False, merge: bool = True, **options: Any
    ) -> Self:
        """A whole checkpoint, or an adapter on its backbone. A `trainable` adapter is never merged in."""
        config = ChatTSConfig.from_pretrained(name)
        if config.backbone is None:
            loaded: Any = super().from_pretrained(name, **{"dtype": torch.float32, **options}, output_loading_info=True)
            if missing := loaded[1]["missing_keys"]:  # transformers would leave them random
                raise RuntimeError(f"The weights lack {min(missing)}.")
            whole: Self = loaded[0]
            whole.train(trainable)
            return whole
        from peft import PeftModel

        folder = checkpoint_folder(name)
        model = cls.from_backbone(config.backbone, config.encoder, **options)
        load_model(model.tower, folder / ENCODER_FILE)
        adapted = PeftModel.from_pretrained(model.language_model, folder, is_trainable=trainable)
        model.language_model = adapted.merge_and_unload() if merge and not trainable else adapted
        model.train(trainable)
        return model

    def save_pretrained(self, folder: str | Path, **options: Any) -> None:  # type: ignore[override]
        """While the language model has a LoRA adapter, only that and the tower are saved, in float16."""
        if not self.has_adapter:
            self.config.backbone = None
            super().save_pretrained(folder, **options)
            return
        from peft import get_peft_model_state_dict

        self.config.save_pretrained(folder)
        self.language_model.peft_config["default"].save_pretrained(str(folder))
        adapter = get_peft_model_state_dict(self.language_model, save_embedding_layers=False)
        for file, weights in ((ENCODER_FILE, self.tower.state_dict()), ("adapter_model.safetensors", adapter)):
            save_file({name: weight.half().contiguous() for name, weight in weights.items()}, Path(folder) / file)

    def embed(self, input_ids: Tensor, series: Sequence[Patches] = ()) -> Tensor:
        """(batch, tokens) to (batch, tokens, hidden). The series fill the negative places in reading order."""
        embeddings: Tensor = self.language_model.get_input_embeddings()(input_ids.clamp(min=0))
        if not series:
            return embeddings
        return embeddings.masked_scatter((input_ids < 0)[..., None], self.tower(series).to(embeddings))

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        series: Sequence[Patches] = (),
        **options: Any,
    ) -> CausalLMOutputWithPast:
        if attention_mask is not None:
            options.setdefault("position_ids", (attention_mask.cumsum(-1) - 1).clamp(min=0))
        embeddings = self.embed(input_ids, series)
        output: CausalLMOutputWithPast = self.language_model(
            inputs_embeds=embeddings, attention_mask=attention_mask, **options
        )
        return output

    @torch.no_grad()
    def generate(self, input_ids: Tensor, series: Sequence[Patches] = (), **options: Any) -> Tensor:
        """The prompt's ids followed by the new ones, as transformers returns them."""
        new = self.language_model.generate(inputs_embeds=self.embed(input_ids, series), **options)
        return torch.cat((input_ids, new), dim=1)


def read_encoder(folder: Path) -> PatchEncoder:
    """The patch encoder of an adapter checkpoint or a whole one, without its language model."""
    config = ChatTSConfig.from_pretrained(folder)
    files, prefix = (ENCODER_FILE, "encoder.") if config.backbone else ("model*.safetensors", "tower.encoder.")
    weights: dict[str, Tensor] = {}
    for path in folder.glob(files):
        with safe_open(path, "pt") as file:
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            weights |= {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    encoder = PatchEncoder(EncoderConfig(**config.encoder))
    encoder.load_state_dict(weights)
    return encoder

"""Amazon's Chronos-2, run on one series at a time from its published weights.

It follows `chronos.chronos2` of the chronos-forecasting library (Copyright Amazon.com, Inc.; Apache-2.0), and is tested
to give that library's quantiles. The library imports transformers, which takes longer than a forecast, and it spends a
fifth of its work on attention across series, which for a lone series is one fixed matrix.
"""

import json
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import linear, pad, relu, rms_norm, scaled_dot_product_attention

from chatts_mm.diffusion.scaling import Scaling
from chatts_mm.series import Floats

CONFIG_FILE, WEIGHTS_FILE = "config.json", "model.safetensors"
_UNROLLED = tuple(step / 10 for step in range(1, 10))

Weights = dict[str, Tensor]


def _read(path: Path, prefix: str) -> Weights:
    """The file is mapped anew for each part, so that it is never all in memory beside its copy."""
    with safe_open(path, "pt") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
        return {name.removeprefix(prefix): file.get_tensor(name).float() for name in names}


def _layer(read: Weights) -> Weights:
    """Each norm's gain is folded into the matrix after it."""
    time, group = "0.self_attention.{}.weight".format, "1.self_attention.{}.weight".format
    return {
        "inward": torch.cat([read[time(part)] for part in "qkv"]) * read["0.layer_norm.weight"],
        "outward": read[time("o")],
        "alone": read[group("o")] @ read[group("v")] * read["1.layer_norm.weight"],
        "widen": read["2.mlp.wi.weight"] * read["2.layer_norm.weight"],
        "narrow": read["2.mlp.wo.weight"],
    }


def _residual(weights: Weights, rows: Tensor) -> Tensor:
    def through(name: str, rows: Tensor) -> Tensor:
        return linear(rows, weights[f"{name}_layer.weight"], weights[f"{name}_layer.bias"])

    return through("output", relu(through("hidden", rows))) + through("residual", rows)


def _masses(levels: tuple[float, ...]) -> Floats:
    """The share of a distribution that each of its quantiles stands for."""
    edges = np.r_[0, levels, 1]
    return np.asarray((widths := edges[2:] - edges[:-2]) / widths.sum())


class Chronos:
    def __init__(self, settings: Path, path: Path, device: torch.device) -> None:
        config = json.loads(settings.read_text(encoding="utf-8"))
        own, self._device = config["chronos_config"], device
        self.levels: tuple[float, ...] = tuple(own["quantiles"])
        self._context, self._patch = own["context_length"], own["input_patch_size"]
        self._reach, self._clock = self._patch * own["max_output_patches"], own["time_encoding_scale"]
        self._heads, self._epsilon = config["num_heads"], config["layer_norm_epsilon"]
        self._pitches = config["rope_theta"] ** -(torch.arange(0, config["d_kv"], 2, device=device) / config["d_kv"])

        def kept(weights: Weights) -> Weights:
            return {name: weight.to(device, copy=True) for name, weight in weights.items()}

        layers = (_layer(_read(path, f"encoder.block.{i}.layer.")) for i in range(config["num_layers"]))
        self._layers = [kept(layer) for layer in layers]
        self._inward, self._outward = (kept(_read(path, f"{end}put_patch_embedding.")) for end in ("in", "out"))
        self._gain = kept(_read(path, "encoder.final_layer_norm."))["weight"]
        self._separator = kept(_read(path, "shared."))["weight"][config["reg_token_id"]][None]

    def quantiles(self, history: Floats, horizon: int) -> Floats:
        """(levels, horizon). Past the model's reach, nine quantiles are each carried on, and their forecasts pooled."""
        parts = [self._once(history, min(horizon, self._reach))]
        pasts, masses = np.tile(history, (len(_UNROLLED), 1)), np.outer(_masses(_UNROLLED), _masses(self.levels))
        for done in range(self._reach, horizon, self._reach):
            pasts = np.c_[pasts, parts[-1][[self.levels.index(level) for level in _UNROLLED]]]
            pooled = np.concatenate([self._once(past, min(horizon - done, self._reach)) for past in pasts]).T
            shares = masses.ravel()[pooled.argsort()].cumsum(1)
            parts.append(
                np.array([np.interp(self.levels, *one) for one in zip(shares, np.sort(pooled), strict=True)]).T
            )
        return np.concatenate(parts, axis=1)

    @torch.inference_mode()
    def _once(self, history: Floats, horizon: int) -> Floats:
        history, size = history[-self._context :], self._patch
        scaling, ahead = Scaling.of(history), -(-horizon // size)
        values = torch.from_numpy(np.arcsinh(scaling.inward(history)).astype(np.float32)).to(self._device)
        values = pad(values, (-len(history) % size, ahead * size), value=torch.nan).view(-1, size)
        clock = (torch.arange(values.numel(), device=self._device) - (values.numel() - ahead * size)) / self._clock
        known = values.isfinite()
        tokens = _residual(self._inward, torch.cat((clock.view(-1, size), values.nan_to_num(), known), dim=1))
        tokens = torch.cat((tokens[:-ahead], self._separator, tokens[-ahead:]))
        # Nothing attends to a patch of the past that has no value.
        places = pad(known[:-ahead].any(1), (0, ahead + 1), value=True).nonzero()[:, 0]
        found = _residual(self._outward, self._encoded(tokens[places], places, ahead))
        found = found.view(ahead, len(self.levels), size).transpose(0, 1).flatten(1)[:, :horizon]
        return scaling.outward(np.sinh(found.cpu().numpy().astype(np.float64)))

    def _encoded(self, tokens: Tensor, places: Tensor, ahead: int) -> Tensor:
        """The states of the last `ahead` among (tokens, width)."""
        angles = (places[:, None] * self._pitches).repeat(1, 2)
        cos, sin = angles.cos(), angles.sin()
        sin[:, : len(self._pitches)] *= -1

        def normed(tokens: Tensor) -> Tensor:
            return rms_norm(tokens, tokens.shape[-1:], eps=self._epsilon)

        def through(matrix: Tensor, tokens: Tensor) -> Tensor:
            return linear(normed(tokens), matrix)

        for layer in self._layers:
            parts = through(layer["inward"], tokens).view(1, len(tokens), 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            query, key = parts[:2] * cos + parts[:2].roll(len(self._pitches), -1) * sin
            if layer is self._layers[-1]:
                query, tokens = query[..., -ahead:, :], tokens[-ahead:]
            heard = scaled_dot_product_attention(query, key, parts[2], scale=1.0)
            tokens = tokens + linear(heard[0].transpose(0, 1).flatten(1), layer["outward"])
            tokens = tokens + through(layer["alone"], tokens)
            tokens = tokens + linear(through(layer["widen"], tokens).relu_(), layer["narrow"])
        return normed(tokens) * self._gain

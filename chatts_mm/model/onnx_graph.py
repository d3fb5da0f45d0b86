"""A Llama, Qwen2 or Qwen3 decoder as an ONNX graph with 8-bit weights, which steps several sequences at once.

The sequences' new tokens are packed one after another, so that the weights never meet padding. Only attention sees
them as a padded batch, with a row for each slot of the key and value caches, which it extends in place.

    embeddings (tokens, hidden)     the new tokens
    padded     (slots, width)       which of them stands at each place of the batch
    packed     (tokens,)            where each of them stands in the flattened batch
    counts     (slots,)             how many places of each row are used; 0 leaves a slot alone
    lasts      (slots,)             the position of each row's last used place
    longest    ()                   more than every one of `lasts`
    wanted     (rows,)              the tokens after which `logits` (rows, vocabulary) are computed
    cos, sin   (positions, head / 2)
    past0...   (slots, key heads, positions, head)   each layer's keys, then its values; `present0...` are the same
"""

from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from peft.tuners.tuners_utils import BaseTunerLayer
from scipy.fft import dct
from scipy.linalg import hadamard
from torch import Tensor, nn

_BLOCK = 64
_PAGE = _ROWS = 4096
_CONTRIB = "com.microsoft"
_INPUTS = {
    **dict.fromkeys(("embeddings", "cos", "sin"), TensorProto.FLOAT),
    **dict.fromkeys(("padded", "packed", "wanted", "counts", "lasts", "longest"), TensorProto.INT32),
}


def write_graph(language_model: Any, path: Path) -> None:
    """The weights go into a file beside it."""
    config, decoder = language_model.config, language_model.get_decoder()
    with path.with_suffix(".weights").open("wb") as file, torch.no_grad():
        graph, hidden = _Graph(file), "embeddings"
        for i, layer in enumerate(map(_merged, decoder.layers)):
            attended = graph.attention(graph.norm(hidden, layer.input_layernorm), layer.self_attn, config, 2 * i)
            hidden = graph.node("Add", hidden, attended)
            hidden = graph.node("Add", hidden, graph.mlp(graph.norm(hidden, layer.post_attention_layernorm), layer.mlp))
        last = graph.rounded(graph.norm(graph.node("Gather", hidden, "wanted"), decoder.norm), config.hidden_size)
        graph.nodes.append(helper.make_node("Identity", [graph.linear(last, language_model.lm_head)], ["logits"]))
    caches = range(2 * len(decoder.layers))
    inputs = _INPUTS | {f"past{i}": TensorProto.FLOAT for i in caches}
    outputs = dict.fromkeys(("logits", *(f"present{i}" for i in caches)), TensorProto.FLOAT)
    ins, outs = ([helper.make_tensor_value_info(*one, None) for one in side.items()] for side in (inputs, outputs))
    whole = helper.make_graph(graph.nodes, "decoder", ins, outs, graph.constants)
    versions = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)]
    path.write_bytes(helper.make_model(whole, opset_imports=versions, ir_version=10).SerializeToString())


def _merged(layer: nn.Module) -> Any:
    """A copy in float32, with any adapter added to its weights."""
    copy = deepcopy(layer).float()
    for module in copy.modules():
        if isinstance(module, BaseTunerLayer):
            module.merge()
    return copy


@cache
def _rotations(blocks: int) -> tuple[Tensor, Tensor]:
    """`across @ x @ within` turns (blocks, block) values. Turning weights and activations alike keeps their product,
    and spreads an outlier over the whole row, where it would otherwise set the row's scale."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], max(blocks, _BLOCK))
    across = dct(np.diag(signs[:blocks]), axis=0, norm="ortho")
    within = signs[:_BLOCK, None] * hadamard(_BLOCK) / _BLOCK**0.5
    return torch.from_numpy(across).float(), torch.from_numpy(within).float()


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    """(rows, columns) as turned levels, whose zero is 128, and (rows,) scales."""
    blocks = nn.functional.pad(weight.float(), (0, -weight.shape[1] % _BLOCK)).view(len(weight), -1, _BLOCK)
    across, within = _rotations(blocks.shape[1])
    turned = (across @ blocks @ within).flatten(1)
    scales = (turned.abs().amax(1) / 127).clamp(min=1e-30)
    return turned.div_(scales[:, None]).round_().add_(128).to(torch.uint8), scales


class _Rows(NamedTuple):
    """Activations in 8 bits, and each row's scale."""

    levels: str
    scales: str


class _Graph:
    """Methods take and return the names of values."""

    def __init__(self, file: BinaryIO) -> None:
        self.nodes, self.constants, self._file = list[NodeProto](), list[TensorProto](), file
        self._step, self._tiny = self.weight(torch.tensor(1 / 127)), self.weight(torch.tensor(1e-30))
        self._zero = self.weight(torch.tensor(128, dtype=torch.uint8))

    def node(self, op: str, *inputs: str, also: tuple[str, ...] = (), **attributes: Any) -> str:
        name = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name, *also], **attributes))
        return name

    def integers(self, *values: int) -> str:
        self.constants.append(numpy_helper.from_array(np.array(values, np.int64), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weight(self, tensor: Tensor) -> str:
        array, offset = tensor.detach().cpu().contiguous().numpy(), -(-self._file.tell() // _PAGE) * _PAGE
        self._file.seek(offset)
        self._file.write(array.data)
        kind, name = helper.np_dtype_to_tensor_dtype(array.dtype), f"c{len(self.constants)}"
        stored = TensorProto(name=name, data_type=kind, dims=array.shape, data_location=TensorProto.EXTERNAL)
        for key, value in {"location": Path(self._file.name).name, "offset": offset, "length": array.nbytes}.items():
            stored.external_data.add(key=key, value=str(value))
        self.constants.append(stored)
        return name

    def rounded(self, x: str, width: int) -> _Rows:
        """Padded to whole blocks, turned, and rounded with one scale for each token."""
        if spare := -width % _BLOCK:
            x = self.node("Pad", x, self.integers(0, 0, 0, spare))
        across, within = map(self.weight, _rotations(blocks := (width + spare) // _BLOCK))
        turned = self.node("MatMul", self.node("Reshape", x, self.integers(-1, blocks, _BLOCK)), within)
        x = self.node("Flatten", self.node("MatMul", across, turned), axis=1)
        largest = self.node("ReduceMax", self.node("Abs", x), self.integers(1))
        scales = self.node("Max", largest, self._tiny)
        return _Rows(self.node("QuantizeLinear", self.node("Div", x, scales), self._step, self._zero), scales)

    def linear(self, x: _Rows, *layers: nn.Linear) -> str:
        """The layers' outputs side by side. Both factors are unsigned, as AVX2 overflows on signed weights."""
        pieces = [_rounded(rows) for layer in layers for rows in layer.weight.split(_ROWS)]
        levels, scales = map(torch.cat, zip(*pieces, strict=True))
        inputs = x.levels, self.weight(levels.T), self._step, self.weight(scales), self._zero, self._zero
        y = self.node("Mul", self.node("MatMulIntegerToFloat", *inputs, domain=_CONTRIB), x.scales)
        biases: list[Tensor] = [layer.bias for layer in layers if layer.bias is not None]
        return self.node("Add", y, self.weight(torch.cat(biases).float())) if biases else y

    def norm(self, x: str, norm: Any) -> str:
        return self.node(
            "SimplifiedLayerNormalization", x, self.weight(norm.weight.float()), epsilon=norm.variance_epsilon
        )

    def mlp(self, x: str, mlp: Any) -> str:
        rows = self.rounded(x, mlp.up_proj.in_features)
        gate = self.node("QuickGelu", self.linear(rows, mlp.gate_proj), domain=_CONTRIB, alpha=1.0)  # SiLU
        gated = self.node("Mul", gate, self.linear(rows, mlp.up_proj))
        return self.linear(self.rounded(gated, mlp.down_proj.in_features), mlp.down_proj)

    def attention(self, x: str, layer: Any, config: Any, place: int) -> str:
        rows = self.rounded(x, config.hidden_size)
        if hasattr(layer, "q_norm"):
            queries = self._normed_heads(self.linear(rows, layer.q_proj), layer.q_norm)
            keys = self._normed_heads(self.linear(rows, layer.k_proj), layer.k_norm)
            joined = self.node("Concat", queries, keys, self.linear(rows, layer.v_proj), axis=1)
        else:
            joined = self.linear(rows, layer.q_proj, layer.k_proj, layer.v_proj)
        batch, past = self.node("Gather", joined, "padded"), (f"past{place}", f"past{place + 1}")
        attended = self.node(
            "GroupQueryAttention",
            *(batch, "", "", *past, "lasts", "longest", "cos", "sin", *[""] * 7, "counts"),
            also=(f"present{place}", f"present{place + 1}"),
            domain=_CONTRIB,
            num_heads=config.num_attention_heads,
            kv_num_heads=config.num_key_value_heads,
            do_rotary=1,
        )
        packed = self.node("Gather", self.node("Flatten", attended, axis=2), "packed")
        return self.linear(self.rounded(packed, layer.o_proj.in_features), layer.o_proj)

    def _normed_heads(self, x: str, norm: Any) -> str:
        heads = self.node("Reshape", x, self.integers(0, -1, len(norm.weight)))
        return self.node("Flatten", self.norm(heads, norm), axis=1)

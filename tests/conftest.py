import resource
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from chatts_mm import Assistant, Series, SeriesSet, read_series
from chatts_mm.data_gen.threads import sentence
from chatts_mm.detection.origins import origin
from chatts_mm.detection.routes import route
from chatts_mm.generation.head import GenerationHead, Options
from chatts_mm.measure.grammar import parse_call
from chatts_mm.measure.runtime import Runtime
from chatts_mm.model.config import ChatTSConfig
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.references import render
from chatts_mm.perception import Perception

BACKBONE = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def example():
    return Path(__file__).parent.parent / "examples" / "server.csv"


@pytest.fixture(scope="session")
def bundled():
    return Assistant.from_pretrained()


@pytest.fixture(scope="session")
def tokenizer():
    return AutoTokenizer.from_pretrained(BACKBONE)


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory, tokenizer):
    """Makes a folder with a two-layer decoder of the given family, with random weights."""

    def make(family="llama"):
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "head_dim": 8}
        heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
        config = AutoConfig.for_model(family, vocab_size=len(tokenizer), initializer_range=0.2, **sizes, **heads)
        folder = tmp_path_factory.mktemp(family)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory, tokenizer):
    """Makes, once for each family, a whole checkpoint whose every weight is random, biases and norms included."""
    folders = {}

    def make(family="llama", head_dim=16):
        if (key := (family, head_dim)) not in folders:
            torch.manual_seed(0)
            sizes = {"hidden_size": 64, "intermediate_size": 80, "num_hidden_layers": 2, "head_dim": head_dim}
            heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
            text = AutoConfig.for_model(family, vocab_size=len(tokenizer), initializer_range=0.15, **sizes, **heads)
            language_model = AutoModelForCausalLM.from_config(text)
            for weight in (weight for weight in language_model.parameters() if weight.ndim == 1):
                weight.data += 0.2 * torch.randn_like(weight)
            folders[key] = tmp_path_factory.mktemp(family)
            config = ChatTSConfig(text, {"width": 16, "mixer_layers": 1})
            ChatTSForCausalLM(config, language_model).save_pretrained(folders[key])
            tokenizer.save_pretrained(folders[key])
        return folders[key]

    return make


@pytest.fixture(scope="session")
def perceive(bundled):
    return Perception(bundled.backend.sight)


@pytest.fixture
def measurer(perceive):
    """Makes a function that runs calls on the given columns and prints their training sentences."""

    def make(start="2024-01-01", step="D", units=None, times=None, **columns):
        length = len(next(iter(columns.values())))
        index = pd.DatetimeIndex(times) if times else start and pd.date_range(start, periods=length, freq=step)
        series = (Series(k, np.array(v, float), index, (units or {}).get(k)) for k, v in columns.items())
        runtime = Runtime(SeriesSet(tuple(series)), perceive, routes={"detect": route(), "origin": origin})

        def run(text):
            call = parse_call(text)
            result = runtime.run(call)
            return " ".join([render(sentence(call.op, result.verdict, ""), result), *result.notes])

        return run

    return make


@pytest.fixture(scope="session")
def make(bundled):
    """Runs a call to generate or edit, as the model would have written it, on the bundled decoder."""
    head = GenerationHead(lambda: bundled.decoder)

    def run(text, data=None, **options):
        call = parse_call(text)
        request = Runtime(SeriesSet(()) if data is None else read_series(data), None).request(call, "")
        return (head.generate if call.op == "generate" else head.edit_among)(request, Options(**options))

    return run


@pytest.fixture
def full_disk():
    """Makes a block in which no file can grow past `size` bytes."""

    @contextmanager
    def limited(size=1000):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited

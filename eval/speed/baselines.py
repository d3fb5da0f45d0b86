"""What a user would run without chatts-mm. Each imports and loads only what it needs, as a script of its own would."""

import pickle
import sys
from functools import cache
from typing import Any

import pandas as pd

from chatts_mm.eval.speed.jobs import Job

BACKBONE = "HuggingFaceTB/SmolLM2-360M-Instruct"
NAMES = {
    "read": "pandas' read_csv, with dates parsed",
    "ask": "transformers in bfloat16, writing as many tokens",
    "generate": "VerbalTS's configuration, 50 steps",
    "forecast": "the Chronos-2 pipeline",
    "detect": "pandas' rolling median",
}


@cache
def stock(backbone: str = BACKBONE, dtype: str = "bfloat16") -> Any:
    import torch
    from transformers import AutoModelForCausalLM

    from chatts_mm.encoders.hub import quiet
    from chatts_mm.precision import device

    with quiet():
        return torch.nn.Module.to(AutoModelForCausalLM.from_pretrained(backbone, dtype=dtype), device())


def write(tokens: int, backbone: str = BACKBONE, dtype: str = "bfloat16") -> None:
    """After a prompt of one token, so nothing is read."""
    import torch

    ids = torch.ones(1, 1, dtype=torch.long, device=stock(backbone, dtype).device)
    lengths = {"min_new_tokens": tokens, "max_new_tokens": tokens}
    stock(backbone, dtype).generate(ids, attention_mask=ids, do_sample=False, **lengths).tolist()


def read(job: Job) -> pd.DataFrame:
    return pd.read_csv(job.file, parse_dates=[0])


@cache
def _chronos() -> Any:
    from chronos import BaseChronosPipeline

    from chatts_mm.forecasting.prior import DEFAULT_MODEL
    from chatts_mm.precision import device

    return BaseChronosPipeline.from_pretrained(DEFAULT_MODEL, device_map=device().type)


@cache
def _paper(length: int) -> tuple[Any, Any]:
    """With random weights, which take as long to run as trained ones."""
    from chatts_mm.diffusion.decoder import load_decoder
    from chatts_mm.eval.generation.paper import PaperModel

    ours = load_decoder(None)
    return PaperModel(1, length, ours.config.text_width).to(ours.denoiser.mixer.device).eval(), ours.features


def run(job: Job) -> None:
    match job.task:
        case "read":
            read(job)
        case "ask":
            write(job.tokens)
        case "generate":
            import numpy as np

            paper, features = _paper(job.length)
            paper.sample([job.words], features, np.random.default_rng(0).standard_normal((1, 1, job.length)))
        case "forecast":
            series = list(read(job).iloc[:, 1:].to_numpy().T)
            _chronos().predict_quantiles(series, prediction_length=job.horizon)
        case "detect":
            from chatts_mm.eval.anomaly.baselines import rolling_median, standardised

            rolling_median(standardised(read(job).iloc[:, 1:].to_numpy()))


if __name__ == "__main__":
    run(pickle.loads(bytes.fromhex(sys.argv[1])))

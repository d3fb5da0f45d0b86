"""MindTS as its callers see it: fit, score, save and load."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from chatts_mm.detection.mindts.config import FORMAT_VERSION, MindTSConfig
from chatts_mm.detection.mindts.endogenous import clause_vectors
from chatts_mm.detection.mindts.exogenous import Passages, Topics, Vectors, encode, feature_table
from chatts_mm.detection.mindts.fitting import new_network, train
from chatts_mm.detection.mindts.network import Network, TextViews
from chatts_mm.detection.mindts.scoring import errors
from chatts_mm.detection.mindts.windows import Channel
from chatts_mm.detection.timeline import Timeline
from chatts_mm.documents import Documents
from chatts_mm.encoders.text import Embed, SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.series import Floats, SeriesSet
from chatts_mm.writing import whole_folder

CONFIG_FILE, WEIGHTS_FILE = "mindts_config.json", "mindts.safetensors"
MIN_POINTS = 24


class MindTS:
    """Every series goes through one network, in its own units, so a fitted model can score other series too.

    `embed` is the encoder that the config's `text_model` names. Pass it to share one that is already loaded.
    """

    def __init__(self, network: Network, embed: Embed | None = None) -> None:
        self.network = network
        self.embed = embed or SentenceEncoder(self.config.text_model)

    @property
    def config(self) -> MindTSConfig:
        return self.network.config

    @classmethod
    def fit(
        cls,
        data: SeriesSet,
        documents: Documents | None = None,
        seed: int = 0,
        *,
        config: MindTSConfig | None = None,
        embed: Embed | None = None,
    ) -> Self:
        """Learn what is usual from unlabelled series, which may hold anomalies."""
        config, timeline, seed = config or MindTSConfig(), _timeline(data), seed % 2**63
        passages = Passages.of(documents if config.text else None, timeline).sample(config.passages)
        embed = embed or SentenceEncoder(config.text_model)
        clauses = clause_vectors(embed) if config.text else np.zeros((0, config.text_width), np.float32)
        with torch.inference_mode(False), torch.enable_grad():
            network = new_network(replace(config, text_width=clauses.shape[1]), seed)
            topics = np.zeros((0, config.topics), np.float32)
            if network.views is not None:
                network.views.clauses.copy_(torch.from_numpy(clauses))
                topics = _learn_topics(network.views, encode(passages.texts, embed)) if passages.texts else topics
            places = zip(data, timeline.places, strict=True)
            channels = [Channel.of(series.values, passages.rows[place]) for series, place in places]
            if varying := [channel for channel in channels if channel.varies]:
                train(network, varying, feature_table(topics), seed)
        return cls(network, embed)

    def score(self, data: SeriesSet, documents: Documents | None = None) -> Floats:
        """(length,): the root mean square over the series of each point's error, in units of their typical errors.

        A missing point and a constant series add nothing. A model that was fitted without documents reads none.
        """
        timeline, views = _timeline(data), self.network.views
        passages = Passages.of(documents if views is not None and views.documented else None, timeline)
        topics = np.zeros((0, self.config.topics), np.float32)
        if views is not None and passages.texts:
            topics = Topics(views.centre.numpy(), views.axes.numpy()).read(passages.texts, self.embed)
        table, squares, counts = feature_table(topics), np.zeros(timeline.length), np.zeros(timeline.length)
        for series, place in zip(data, timeline.places, strict=True):
            if (channel := Channel.of(series.values, passages.rows[place])).varies:
                found = errors(self.network, channel, table)
                squares += np.bincount(place, np.nan_to_num(found) ** 2, timeline.length)
                counts += np.bincount(place, np.isfinite(found), timeline.length)
        return np.asarray(np.sqrt(squares / counts.clip(min=1)))

    def save(self, folder: str | Path) -> None:
        """Writes the settings and weights: no values, names or text."""
        with whole_folder(folder) as draft:
            save_file(self.network.state_dict(), draft / WEIGHTS_FILE)
            (draft / CONFIG_FILE).write_text(json.dumps(asdict(self.config), indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: str | Path, embed: Embed | None = None) -> Self:
        folder = Path(folder).expanduser()
        try:
            table = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
            if table["format_version"] > FORMAT_VERSION:
                raise InputError(f"This MindTS has format {table['format_version']}. Upgrade chatts-mm to open it.")
            network = new_network(MindTSConfig(**table), 0)
            network.load_state_dict(load_file(folder / WEIGHTS_FILE))
            if not all(weight.isfinite().all() for weight in network.state_dict().values()):
                raise ValueError("Its weights are not all finite")
        except InputError:
            raise
        except (OSError, ValueError, TypeError, KeyError, RuntimeError, MemoryError, SafetensorError) as error:
            cause = str(error).partition("\n")[0].rstrip(".:")
            raise InputError(f"Could not load MindTS from {folder}: {cause}. Give a folder that it saved.") from error
        return cls(network, embed)


def _timeline(data: SeriesSet) -> Timeline:
    most = max((int(np.isfinite(series.values).sum()) for series in data), default=0)
    if most < MIN_POINTS:
        raise InputError(f"MindTS needs a series with at least {MIN_POINTS} values, not {most}. Give it more data.")
    return Timeline.of(data)


def _learn_topics(views: TextViews, vectors: Vectors) -> Vectors:
    """Keeps the passages' principal components with the weights, and returns the passages' topics."""
    topics = Topics.of(vectors, views.axes.shape[1])
    views.centre.copy_(torch.from_numpy(topics.centre))
    views.axes.copy_(torch.from_numpy(topics.axes))
    views.documented.fill_(True)
    return topics.project(vectors)

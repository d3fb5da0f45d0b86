"""Starting the ranks of a run with torchrun, and knowing which one this is."""

import os
import socket
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NoReturn

from chatts_mm.errors import InputError
from chatts_mm.train.recipe import Recipe

_PORT = "29500"


def is_rank() -> bool:
    """Whether a launcher started this process."""
    return "LOCAL_RANK" in os.environ


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def leave_ranks() -> None:
    from torch import distributed

    if distributed.is_available() and distributed.is_initialized():
        distributed.destroy_process_group()


@dataclass(frozen=True)
class Cluster:
    ranks: int
    """On each node."""
    nodes: int = 1
    node_rank: int = 0
    main_address: str | None = None

    def __post_init__(self) -> None:
        if self.node_rank >= self.nodes:
            raise InputError(f"--node-rank counts from 0, so it must be below --nodes, which is {self.nodes}.")
        if self.nodes > 1 and not self.main_address:
            raise InputError("Several nodes need --main-address: the HOST or HOST:PORT of the node whose rank is 0.")
        if self.main_address and not (self.main_address.partition(":")[2] or _PORT).isdigit():
            raise InputError(f"--main-address must be HOST or HOST:PORT, not {self.main_address!r}.")

    def torchrun_options(self) -> list[str]:
        host, _, port = (self.main_address or f"127.0.0.1:{_free_port()}").partition(":")
        return [
            f"--nproc-per-node={self.ranks}",
            f"--nnodes={self.nodes}",
            f"--node-rank={self.node_rank}",
            f"--master-addr={host}",
            f"--master-port={port or _PORT}",
        ]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def cluster_for(
    recipe: Recipe, ranks: int | None, nodes: int, node_rank: int, main_address: str | None
) -> Cluster | None:
    """The ranks to start, by default one for each GPU; or None if this process is to train."""
    if recipe.zero and not find_spec("deepspeed"):
        raise InputError("This recipe needs DeepSpeed. Install chatts-mm[deepspeed].")
    if is_rank():
        return None
    import torch

    gpus, divisible = torch.cuda.device_count(), not recipe.forecast.steps
    cluster = Cluster(
        ranks or (max(1, gpus) if divisible and not recipe.decoder.steps else 1), nodes, node_rank, main_address
    )
    if 0 < gpus < cluster.ranks:
        raise InputError(f"Each rank needs a GPU, and this node has {gpus}. Lower --ranks.")
    if cluster.ranks * nodes > 1 and not divisible:
        raise InputError("A recipe with a [forecast] stage runs as one rank.")
    return cluster if cluster.ranks * nodes > 1 or recipe.zero else None


def launch(cluster: Cluster, arguments: Sequence[str]) -> NoReturn:
    """Become torchrun, so that a signal reaches it and it stops the ranks. Each runs the command with `arguments`."""
    if cluster.nodes == 1 and sys.platform == "linux":
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    torchrun = [sys.executable, "-m", "torch.distributed.run", *cluster.torchrun_options()]
    os.execv(sys.executable, [*torchrun, "-m", "--", "chatts_mm.app", *arguments])

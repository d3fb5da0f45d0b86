"""Opening an ONNX graph on the CPU."""

import os
from pathlib import Path
from typing import Any

import psutil


def threads() -> int:
    """OMP_NUM_THREADS, as for torch; or else the physical cores that this process may use."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(filter(None, (psutil.cpu_count(logical=False), allowed)), default=1)


def open_session(graph: Path, *, optimise: bool = True) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to Microsoft; read when it is imported
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads(), 3
    options.enable_mem_pattern = False  # it would keep a plan for every shape that it meets
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

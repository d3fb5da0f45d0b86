"""A conversational time-series model. Each public name is imported on first use, so reading a file loads no torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chatts_mm.answer import Answer
    from chatts_mm.assistant import Assistant
    from chatts_mm.chat import Chat
    from chatts_mm.detection.joining import detect
    from chatts_mm.detection.report import Report
    from chatts_mm.detection.result import Detection
    from chatts_mm.errors import EngineUnavailable, InputError
    from chatts_mm.forecasting.endpoint import EndpointAgents
    from chatts_mm.forecasting.forecast import Forecast
    from chatts_mm.generation.generated import Generated
    from chatts_mm.reading.read import read_series
    from chatts_mm.series import Series, SeriesSet

__all__ = [
    "Answer",
    "Assistant",
    "Chat",
    "Detection",
    "EndpointAgents",
    "EngineUnavailable",
    "Forecast",
    "Generated",
    "InputError",
    "Report",
    "Series",
    "SeriesSet",
    "detect",
    "read_series",
]

_MODULES = {
    "Answer": "answer",
    "Assistant": "assistant",
    "Chat": "chat",
    "Detection": "detection.result",
    "EndpointAgents": "forecasting.endpoint",
    "EngineUnavailable": "errors",
    "Forecast": "forecasting.forecast",
    "Generated": "generation.generated",
    "InputError": "errors",
    "Report": "detection.report",
    "Series": "series",
    "SeriesSet": "series",
    "detect": "detection.joining",
    "read_series": "reading.read",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

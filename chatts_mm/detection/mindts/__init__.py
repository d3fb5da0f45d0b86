"""MindTS: anomalies by masked reconstruction, with text as context. Importing it loads torch."""

from chatts_mm.detection.mindts.config import MindTSConfig
from chatts_mm.detection.mindts.model import MIN_POINTS, MindTS

__all__ = ["MIN_POINTS", "MindTS", "MindTSConfig"]

"""MindTS: anomalies by masked reconstruction, with text as context."""

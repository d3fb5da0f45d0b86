"""Finding anomalies."""

"""The anomaly suite."""

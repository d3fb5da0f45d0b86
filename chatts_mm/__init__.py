"""A conversational time-series model."""

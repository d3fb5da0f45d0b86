"""ChatTS's own checkpoints: their encoder, their prompt and their weights, with none of their code."""

"""Networks that read series and sentences. Nothing here imports the rest of the package."""

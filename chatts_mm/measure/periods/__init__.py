"""The words that name a period, resolved on the clock of a file."""

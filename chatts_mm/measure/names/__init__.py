"""The words that name a series, resolved among the columns of a file."""

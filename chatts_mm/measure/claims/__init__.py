"""Claims about series, and how well the data bears them out."""

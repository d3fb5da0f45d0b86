"""TSEvol: questions and answers evolved from seeds, with fresh attributes at each step."""

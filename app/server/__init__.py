"""The HTTP server: OpenAI's chat completions, and plain JSON routes, as a thin shell over `Assistant`."""

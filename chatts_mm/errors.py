"""The errors that callers are meant to handle."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and what to do."""


class Unwritable(InputError):
    """A file or folder cannot be written where it was asked for."""


class EngineUnavailable(RuntimeError):
    """Whatever runs the model has stopped or cannot be reached. The same request may succeed later."""

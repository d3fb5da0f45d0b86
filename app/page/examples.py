"""The files that a visitor can try. They are installed with the package."""

from importlib.resources import files

from chatts_mm.app.page.shelf import File
from chatts_mm.errors import InputError

EXAMPLES = {"server.csv": "Server metrics", "sales.csv": "Daily sales"}


def example(name: str) -> File:
    if name not in EXAMPLES:
        raise InputError("There is no such example.")
    return File.read(name, files("chatts_mm.examples").joinpath(name).read_bytes(), {}, example=True)

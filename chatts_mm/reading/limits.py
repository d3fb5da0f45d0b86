"""How much input is accepted."""

from chatts_mm.errors import InputError

MAX_FILE_MB = 512
MAX_POINTS = 10_000_000
MAX_SERIES = 1_000
CELL_BYTES = 4
"""What a stored value counts for towards a file's unpacked size: about what a short one takes in a CSV."""


def check_bytes(size: int) -> None:
    if size > MAX_FILE_MB * 2**20:
        raise InputError(f"The file is over the limit of {MAX_FILE_MB} MB. Export fewer rows or columns.")


def check_unpacked(size: int, max_mb: float) -> None:
    if size > max_mb * 2**20:
        raise InputError(f"Unpacked, the file is over the limit of {max_mb:.4g} MB. Export fewer rows or columns.")


def check_points(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"A series has {count:,} points; the limit is {MAX_POINTS:,}. Shorten or resample it.")


def check_series(count: int) -> None:
    if count > MAX_SERIES:
        raise InputError(f"The data has {count:,} series; the limit is {MAX_SERIES:,}. Pick some with --columns.")

"""The agents' outputs, kept by a hash of what they were asked."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

from chatts_mm.errors import InputError

_KEPT = 200_000
_CHUNK = 256


class Cache:
    """In memory, or in a file that outlasts the process."""

    def __init__(self, path: str | Path | None = None) -> None:
        try:
            self._store = sqlite3.connect(path or ":memory:", check_same_thread=False)
            self._store.execute("CREATE TABLE IF NOT EXISTS outputs_v1 (key BLOB UNIQUE, output TEXT)")
        except sqlite3.Error as error:
            raise InputError(f"Could not keep a cache in {path}: {error}.") from error

    def fetch(self, asker: str, inputs: Sequence[str], make: Callable[[list[str]], Sequence[str]]) -> list[str]:
        """The output for each input. Those not known are made, shortest first, and kept as they come."""
        keys = {text: hashlib.sha256(f"{asker}\0{text}".encode(errors="replace")).digest() for text in inputs}
        query = "SELECT output FROM outputs_v1 WHERE key = ?"
        known = {text: row[0] for text, key in keys.items() if (row := self._store.execute(query, [key]).fetchone())}
        fresh = sorted((text for text in keys if text not in known), key=len)
        for first in range(0, len(fresh), _CHUNK):
            some = fresh[first : first + _CHUNK]
            known.update(zip(some, make(some), strict=True))
            with self._store as store:
                store.executemany("REPLACE INTO outputs_v1 VALUES (?, ?)", [(keys[t], known[t]) for t in some])
                store.execute("DELETE FROM outputs_v1 WHERE rowid <= last_insert_rowid() - ?", [_KEPT])
        return [known[text] for text in inputs]

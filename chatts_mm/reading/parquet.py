"""A Parquet file to columns."""

import pyarrow as pa
import pyarrow.parquet

from chatts_mm.errors import InputError
from chatts_mm.reading.frames import frame_columns
from chatts_mm.reading.keys import may_split
from chatts_mm.reading.limits import CELL_BYTES, check_points, check_unpacked
from chatts_mm.reading.naming import check_width
from chatts_mm.reading.table import Column, Reading


def parquet_columns(raw: bytes, reading: Reading) -> list[Column]:
    try:
        return _columns(_table(pyarrow.parquet.ParquetFile(pa.BufferReader(raw)), reading))
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:  # pandas' metadata too
        raise InputError(f"The Parquet file is damaged: {error}. Export it again.") from error


def _columns(table: pa.Table) -> list[Column]:
    return frame_columns(table.to_pandas(date_as_object=False))


def _table(file: pyarrow.parquet.ParquetFile, reading: Reading) -> pa.Table:
    """Read in batches, since a small file can hold any number of equal values, and its text can be of any length."""
    schema, rows = file.schema_arrow, file.metadata.num_rows
    check_width(len(schema), schema.names[:50], reading)
    size = rows * len(schema) * CELL_BYTES
    batches: list[pa.RecordBatch] = []
    for batch in file.iter_batches(2**20 // max(len(schema), 64)):
        if not batches and not may_split(_columns(pa.Table.from_batches([batch[:1000]], schema))):
            check_points(rows)
        size += sum(max(one.nbytes - 8 * len(one), 0) for one in batch.columns if not _is_compact(one.type))
        check_unpacked(size, reading.max_mb)
        batches.append(batch)
    return pa.Table.from_batches(batches, schema)


def _is_compact(kind: pa.DataType) -> bool:
    return bool(pa.types.is_primitive(kind) or pa.types.is_dictionary(kind))

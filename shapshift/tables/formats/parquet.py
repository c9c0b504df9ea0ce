"""A Parquet file's columns, with the types that it declares."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from shapshift.tables import limits
from shapshift.tables.layout.header import check_names
from shapshift.tables.texts import tidy


def open_parquet(source: Any, **options: Any) -> parquet.ParquetFile:
    # Spark and Hive write times as INT96, whose "never", 9999-12-31, overflows in nanoseconds.
    return parquet.ParquetFile(source, coerce_int96_timestamp_unit="us", **options)


def fields_of(file: parquet.ParquetFile, name: str) -> dict[str, pa.Field]:
    """The columns, by their tidied names."""
    # pandas stores the row numbers of a filtered table, which are not one of its columns.
    fields = [each for each in file.schema_arrow if not each.name.startswith("__index_level_")]
    check_names([tidy(each.name) for each in fields], name)
    return {
        tidy(each.name): each.with_type(pa.string()) if _is_json(each.type) else each
        for each in fields
    }


def _is_json(kind: pa.DataType) -> bool:
    return getattr(kind, "extension_name", "") == "arrow.json"


def read_parquet(data: memoryview, name: str) -> dict[str, pa.ChunkedArray]:
    file = open_parquet(pa.BufferReader(data))
    metadata, schema, fields = file.metadata, file.schema_arrow, fields_of(file, name)
    limits.check_shape(metadata.num_rows, metadata.num_columns, name)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.check_bytes(sum(group.total_byte_size for group in groups), name)
    if any(pa.types.is_nested(kind) for kind in schema.types):  # A list has any number of cells.
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        limits.check_shape(sum(chunk.num_values for chunk in chunks), 1, name)
    widths = (kind.byte_width for kind in schema.types if pa.types.is_fixed_size_binary(kind))
    limits.check_bytes(metadata.num_rows * sum(widths), name)

    # One long text repeated takes no room in the file, so text is measured while still coded.
    texts = [
        field.name
        for field in schema
        if field.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
    ]
    file = open_parquet(pa.BufferReader(data), metadata=metadata, read_dictionary=texts)
    table = file.read(use_threads=len(data) > 2**22)
    table.validate(full=True)
    coded = (chunk for header in texts for chunk in table[header].chunks)
    sizes = (pc.sum(pc.binary_length(c.dictionary).take(c.indices)).as_py() or 0 for c in coded)
    limits.check_bytes(sum(sizes), name)
    return {header: table[each.name].cast(each.type) for header, each in fields.items()}

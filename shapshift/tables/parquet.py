"""A Parquet file's columns, with the types that it declares."""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from shapshift.tables import layout, limits


def read_parquet(data: memoryview, name: str) -> dict[str, pa.ChunkedArray]:
    metadata = parquet.read_metadata(pa.BufferReader(data))
    limits.check_shape(metadata.num_rows, metadata.num_columns, name)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.check_bytes(sum(group.total_byte_size for group in groups), name)
    schema = metadata.schema.to_arrow_schema()
    if any(pa.types.is_nested(kind) for kind in schema.types):  # A list has any number of cells.
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        limits.check_shape(sum(chunk.num_values for chunk in chunks), 1, name)
    widths = (kind.byte_width for kind in schema.types if pa.types.is_fixed_size_binary(kind))
    limits.check_bytes(metadata.num_rows * sum(widths), name)
    layout.check_names([layout.tidy(header) for header in schema.names], name)

    # One long text repeated takes no room in the file, so text is measured while still coded.
    texts = [
        field.name
        for field in schema
        if field.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
    ]
    file = parquet.ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=texts)
    table = file.read(use_threads=len(data) > 2**22)
    table.validate(full=True)
    coded = (chunk for header in texts for chunk in table[header].chunks)
    sizes = (pc.sum(pc.binary_length(c.dictionary).take(c.indices)).as_py() or 0 for c in coded)
    limits.check_bytes(sum(sizes), name)
    # pandas stores the row numbers of a filtered table, which are not one of its columns.
    kept = [header for header in schema.names if not header.startswith("__index_level_")]
    columns = (table[h].cast(schema.field(h).type) if h in texts else table[h] for h in kept)
    return dict(zip(map(layout.tidy, kept), columns, strict=True))

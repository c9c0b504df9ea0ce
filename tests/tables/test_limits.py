"""Past a limit, a small file is refused before it takes the memory that it stands for."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet

from shapshift import ShapShiftError, read_table
from shapshift.tables import limits

UNDER_A_CAP = """
import resource, sys
from shapshift import ShapShiftError, read_table
import pyarrow.parquet, python_calamine
read_table(b"a,b\\n1,x\\n")
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 1_500_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        print(read_table(path).shape)
    except ShapShiftError as error:
        print(error)
"""


def workbook(rows, shared=""):
    """A workbook whose sheet has these rows of XML."""
    with xlsxwriter.Workbook(seed := io.BytesIO()) as book:
        book.add_worksheet().write(0, 0, "a")
    parts = {
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst><si><t>a</t></si><si><t>{shared}</t></si></sst>",
    }
    source = zipfile.ZipFile(seed)
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, parts.get(name) or source.read(name))
    return stream.getvalue()


def as_parquet(column):
    parquet.write_table(pa.table({"a": column}), stream := io.BytesIO(), store_schema=False)
    return stream.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory the Linux way")
def test_refusals_fit_under_a_memory_cap(tmp_path):
    value = "<c><v>1</v></c>"
    repeated = pa.DictionaryArray.from_arrays(np.zeros(500_000, np.int32), ["x" * 50_000])
    files = [
        (gzip.compress(b"1,2\n" * 2**22) * 200, "2 GB"),
        (b",".join(b"c%d" % at for at in range(20_000)) + b"\n" + b"1," * 19_999 + b"1", "columns"),
        (b"a," * 30_000_000, "columns"),
        (gzip.compress(b"a\n1\n") + gzip.compress(b"\n" * 2**20) * 101, "100,000,000 rows"),
        (as_parquet(repeated), "2 GB"),
        (as_parquet(pa.nulls(100_000_001)), "100,000,000 rows"),
        (workbook(f'<row>{value}</row><row><c r="ZZ1000000"><v>1</v></c></row>'), "cells"),
        (workbook(f'<row>{value * 9000}</row><row r="1000000">{value}</row>'), "cells"),
        (workbook('<row><c t="s"><v>1</v></c></row>' * 200_000, "x" * 32_000), "2 GB"),
    ]
    paths = [tmp_path / str(at) for at in range(len(files) + 1)]
    for path, (data, _) in zip(paths, files, strict=False):
        path.write_bytes(data)
    with paths[-1].open("wb") as sparse:
        sparse.truncate(limits.MAX_BYTES + 1)
    run = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *paths], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    for line, unit in zip(run.stdout.splitlines(), [*(u for _, u in files), "2 GB"], strict=True):
        assert "more than the limit" in line and unit in line


def test_two_thousand_columns_are_inside():
    header = ",".join(f"c{at}" for at in range(2000))
    row = ",".join(["1.5", "x", "2021-03-25", "7"] * 500)
    assert read_table("\n".join([header, *[row] * 20]).encode()).shape == (20, 2000)


def test_formatting_far_from_the_table_does_not_count():
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2]):
        book.active.append(row)
    book.active["XFD1000000"].number_format = "0.00"
    book.save(stream := io.BytesIO())
    assert read_table(stream.getvalue()).to_dict("list") == {"a": [1], "b": [2]}


def test_an_unclosed_quote_is_not_followed_to_the_end_of_a_large_file():
    with pytest.raises(ShapShiftError, match=r"Line 3 .* opens a quote"):
        read_table(b'a,b\n1,x\n2,"y\n' + b"3,z\n" * 4_000_000)

"""The file inside a gzip or zip archive."""

import gzip
import io
import re
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from shapshift.errors import ShapShiftError
from shapshift.tables import limits

ZIP = b"PK\x03\x04"
_GZIP = b"\x1f\x8b"
_USUAL_PACKING = 12  # Tables seldom shrink more than this.
_HIDDEN = re.compile(r"(^|/)(\.[^/.]|__MACOSX)|/$")
_DOCUMENT_PARTS = {"[content_types].xml", "_rels/.rels", "mimetype"}
# Each of these narrows down the files of a zip, unless it would leave none.
_SIGNS_OF_A_TABLE = (
    r".*\.(csv|tsv|tab|txt|dat|data|parquet|xls[xm]?|gz)",
    r"(.*/)?(?![^/]*(read.?me|(?<![a-z])notes?\b|licen[cs]e|codebook|dictionary|metadata))[^/]*",
    r".*(?<!\.txt)",
)


def unpacked(data: memoryview, name: str) -> tuple[memoryview, str | None]:
    """The content, and a note if it was chosen among several files."""
    note = None
    if data[:4] == ZIP:
        archive = open_zip(data, name)
        if not _DOCUMENT_PARTS & {each.lower() for each in archive.namelist()}:
            files = [each for each in archive.namelist() if not _HIDDEN.search(each)]
            table = _table_among(files, name)
            note = f"{name}: read '{table}', of {len(files)} files." if len(files) > 1 else None
            with archive.open(table) as member:
                data = memoryview(member.read(archive.getinfo(table).file_size))
    return _gunzipped(data, name) if data[:2] == _GZIP else data, note


def open_zip(data: memoryview, name: str) -> ZipFile:
    archive = ZipFile(io.BytesIO(data))
    limits.check_bytes(sum(member.file_size for member in archive.infolist()), name)
    # The other methods unpack without a bound, whatever size is declared.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
        raise ShapShiftError(f"{name} is packed in an unusual way. Unpack it first.")
    return archive


def _table_among(files: list[str], name: str) -> str:
    for sign in _SIGNS_OF_A_TABLE:
        files = [each for each in files if re.fullmatch(sign, each, re.IGNORECASE)] or files
    if len(files) != 1:
        listed = ", ".join(files[:5]) + ", …" * (len(files) > 5)
        raise ShapShiftError(
            f"{name} holds {len(files):,} files that may be the table{f' ({listed})' * bool(files)}"
            ". Unpack it, and choose one."
        )
    return files[0]


def _gunzipped(data: memoryview, name: str) -> memoryview:
    with gzip.open(io.BytesIO(data)) as stream:
        content = stream.read(min(_USUAL_PACKING * len(data), limits.MAX_BYTES))
        size = len(content)
        while block := stream.read(2**20):  # Measure the rest before keeping it.
            limits.check_bytes(size := size + len(block), name)
    return memoryview(content if size == len(content) else gzip.decompress(data))

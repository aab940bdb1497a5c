"""A file's bytes or text, unpacked, and refused early when it is past a limit."""

import gzip
import os
import zlib
from io import BytesIO
from pathlib import Path

from ..errors import InputError, LimitError
from ..limits import MAX_FILE_BYTES, MAX_ROWS, check_limit
from ..storage.atomic import FilePath

# Tables shrink 3 to 30 times when packed. A small file that unpacks to far more would exhaust memory.
MAX_PACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 2**27
CHUNK_BYTES = 2**22
BINARY_EXTENSIONS = (".parquet", ".pq", ".xlsx", ".xlsm")


def is_path(source: object) -> bool:
    """Whether a source is a file's name rather than a frame."""
    return isinstance(source, str | os.PathLike)


def extension(path: FilePath) -> str:
    """The extension that names a file's format: `.csv` for `Trips.CSV.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def read_bytes(path: FilePath) -> bytes:
    """The contents of a file, gunzipped if its name ends in `.gz`."""
    try:
        check_limit(f"bytes in {path}", Path(path).stat().st_size, MAX_FILE_BYTES)
        return _gunzip(path) if os.fspath(path).lower().endswith(".gz") else Path(path).read_bytes()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def decode(data: bytes, path: FilePath) -> str:
    """UTF-8 text, without a byte-order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the text is not UTF-8; save the file as UTF-8") from None


def read_lines(path: FilePath, most: int = MAX_ROWS, strip: bool = True) -> list[str]:
    """The lines of a text file, without the spaces around them."""
    data = read_bytes(path)
    count_lines(data, path, most)
    lines = decode(b"\n".join(data.splitlines()), path).split("\n")
    return [line.strip() for line in lines] if strip else lines


def count_lines(data: bytes, path: FilePath, most: int = MAX_ROWS) -> int:
    """The number of line ends, which may be at `most` that many after a header."""
    lines = data.count(b"\n") or data.count(b"\r")
    check_limit(f"lines in {path}", lines - 1, most)
    return lines


def check_unpacked(path: FilePath, packed: int, unpacked: int) -> None:
    """Refuse packed bytes that swell beyond what a real table does."""
    check_limit(f"unpacked bytes in {path}", unpacked, MAX_FILE_BYTES)
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed):
        raise LimitError(
            f"{path} unpacks to more than {MAX_PACKING_RATIO} times its size, which is the limit; "
            "if it is a real table, save it as plain CSV"
        )


def _gunzip(path: FilePath) -> bytes:
    unpacked, lines = BytesIO(), 0
    with Path(path).open("rb") as packed, gzip.open(packed) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            unpacked.write(chunk)
            lines += chunk.count(b"\n")
            check_limit(f"lines in {path}", lines - 1, MAX_ROWS)
            check_unpacked(path, packed.tell(), unpacked.tell())
    return unpacked.getvalue()

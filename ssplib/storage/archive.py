"""Model files: one zip archive of JSON and arrays. The format is described in docs/model-files.md."""

import hashlib
import io
import json
from collections.abc import Mapping
from typing import Any
from zipfile import ZipFile, ZipInfo

from .. import __version__
from ..errors import ModelFileError
from ..limits import MAX_MODEL_BYTES, check_limit
from .atomic import FilePath, atomic_write
from .codec import Build, Decoder, Encoder
from .foreign import Trusted, dump_foreign, load_foreign, trusted_names
from .json_text import parse_json
from .saved import rebuild
from .zips import check_unpacked_size, read_member

FORMAT = 2
MANIFEST, STATE, ARRAYS, FOREIGN = "manifest.json", "model.json", "arrays.bin", "foreign.skops"


def save(model: Any, path: FilePath) -> None:
    """Write a model to a file. If that fails, an earlier file of that name is left whole."""
    encoder = Encoder()
    members = {
        STATE: json.dumps(encoder.encode(model), separators=(",", ":")).encode(),
        ARRAYS: b"".join(encoder.array_bytes),
        FOREIGN: dump_foreign(encoder.foreign),
    }
    manifest = {"format": FORMAT, "ssplib": __version__, "sha256": _digests(members)}
    members = {MANIFEST: json.dumps(manifest, indent=2).encode(), **members}
    check_limit("bytes in a model file", sum(map(len, members.values())), MAX_MODEL_BYTES)
    with atomic_write(path) as file, ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), content)  # no date, so equal models give equal files


def load(path: FilePath, trusted: Trusted, migrations: Mapping[int, Build]) -> Any:
    """Read what `save` wrote. `migrations` make today's objects from those of each earlier format."""
    names = trusted_names(trusted)
    try:
        number, members = _read_members(path)
        build = rebuild if number == FORMAT else migrations[number]
        decoder = Decoder(io.BytesIO(members[ARRAYS]), load_foreign(members[FOREIGN], names), build)
        return decoder.decode(parse_json(members[STATE], STATE))
    except (ModelFileError, ImportError) as error:
        raise ModelFileError(f"cannot load {path}: {error}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelFileError(f"cannot load {path}: {error.strerror}") from None
    except Exception as error:  # damage surfaces as almost any error of zipfile, NumPy or skops
        raise ModelFileError(f"{path} is damaged, or is not an ssplib model file ({error})") from error


def _read_members(path: FilePath) -> tuple[int, dict[str, bytes]]:
    with ZipFile(path) as archive:
        check_unpacked_size(archive)
        manifest = parse_json(read_member(archive, MANIFEST), MANIFEST)
        if manifest["format"] > FORMAT:
            raise ModelFileError(
                f"it has format {manifest['format']}, from a newer version of ssplib; "
                f"version {__version__} reads up to format {FORMAT}, so upgrade it"
            )
        if manifest["format"] < 1 or sorted(archive.namelist()) != sorted([MANIFEST, STATE, ARRAYS, FOREIGN]):
            raise ModelFileError("it was altered after it was saved: its parts are not those of a model")
        members = {name: read_member(archive, name) for name in (STATE, ARRAYS, FOREIGN)}
    if _digests(members) != manifest["sha256"]:
        raise ModelFileError("it was damaged or altered after it was saved: its checksums do not match")
    return manifest["format"], members


def _digests(members: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}

"""The container: a zip of a header, a JSON document and the bytes of the document's arrays."""

import json
import os
import zipfile
from collections.abc import Iterable
from typing import IO, Any

from ensembles.estimators.core.checks import require

FORMAT, VERSION = "ensembles", 1
HEADER, DOCUMENT, ARRAYS = "header.json", "model.json", "arrays.bin"

# We write no compression, but a file may have been zipped again on its way here.
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
MOST_EXPANSION = 100


def write_archive(file: IO[bytes], document: str, blocks: Iterable[Any]) -> None:
    # A bare ZipInfo has a fixed date, so equal models make equal files.
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), document)
        with archive.open(zipfile.ZipInfo(ARRAYS), "w", force_zip64=True) as arrays:
            arrays.writelines(blocks)
        header = {"format": FORMAT, "version": VERSION, "checksums": _checksums(archive)}
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header))


def read_archive(file: IO[bytes]) -> tuple[bytes, bytes]:
    """Return the document and the arrays' bytes."""
    room = MOST_EXPANSION * file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        require(HEADER in archive.namelist(), "it is a zip file, but not a saved model")
        header = json.loads(_read(archive, HEADER, room))
        require(header["format"] == FORMAT, "it is a zip file, but not a saved model")
        require(
            header["version"] in range(1, VERSION + 1),
            f"it has format version {header['version']!r}, and this release reads versions up to "
            f"{VERSION}. Upgrade to a newer release",
        )
        # zipfile checks each entry against its own checksum, which zipping again would renew.
        require(header["checksums"] == _checksums(archive), "it was altered after it was saved")
        return _read(archive, DOCUMENT, room), _read(archive, ARRAYS, room)


def _checksums(archive: zipfile.ZipFile) -> dict[str, int]:
    return {entry.filename: entry.CRC for entry in archive.infolist() if entry.filename != HEADER}


def _read(archive: zipfile.ZipFile, name: str, room: int) -> bytes:
    entry = archive.getinfo(name)
    require(entry.compress_type in METHODS, f"{name} is compressed by a method other than deflate")
    require(entry.file_size <= room, f"{name} is over {MOST_EXPANSION} times as large as the file")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size)  # without a size, it would unpack all before cutting

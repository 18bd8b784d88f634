"""Where a comparison reads, writes and runs."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from harness.errors import InputError
from harness.measure.workers import Workers
from harness.results.layout import CASES, INFO, REPORT


class Session(NamedTuple):
    folder: Path
    scratch: Path
    workers: Workers
    deadline: float
    save: Path | None = None


def path_of(table: Any) -> Path | None:
    return Path(table) if isinstance(table, str | os.PathLike) else None


def folder_name(table: Any) -> str:
    """Safe as a folder on any system, and as a spreadsheet's cell."""
    stem = path.stem if (path := path_of(table)) else "frame"
    return re.sub(r"[^\w-]+", "-", stem).strip("-")[:80] or "table"


def check_apart(table: Any, folder: Path, model: Path | None) -> None:
    path, results = path_of(table), {(folder / name).resolve() for name in (CASES, INFO, REPORT)}
    if path and path.resolve() in results:
        raise InputError(f"the results would replace {path}. Choose another --out.")
    if model and model.resolve() in {*results, folder.resolve(), path and path.resolve()}:
        raise InputError(f"the model would replace {model}. Choose another --save.")

"""A user's folder of tables. `NAME.toml` beside a table holds what `compare`'s flags would say."""

import tomllib
from collections import Counter
from dataclasses import fields
from pathlib import Path
from typing import Any

from ensembles.reading.cells import listed
from harness.comparing.places import folder_name
from harness.errors import InputError
from harness.intake.choices import Choices
from harness.intake.prepared import Prepared, prepare

NOT_TABLES = (".toml", ".md")
KINDS = {"drop": list | str, "keep": list | str, "categorical": list | str, "seed": int}


def files_in(folder: Path) -> dict[str, Path]:
    """By a name that is safe as a file's or a cell's. Hidden files and Excel's locks are left."""
    try:
        paths = sorted(path for path in folder.iterdir() if path.is_file())
    except OSError as error:
        raise InputError(f"--data needs a folder, and {folder}: {error.strerror}.") from None
    paths = [it for it in paths if it.name[0] not in ".~" and it.suffix.lower() not in NOT_TABLES]
    if not paths:
        raise InputError(f"{folder} holds no tables. Give it CSV, TSV, Excel or Parquet files.")
    seen, named = Counter[str](), {}
    for path in paths:
        seen[key := (name := folder_name(path)).casefold()] += 1
        named[name if seen[key] == 1 else f"{name} ({seen[key]})"] = path
    return named


def choices_for(table: Path) -> dict[str, Any]:
    if not (path := table.with_suffix(".toml")).exists():
        return {}
    try:
        choices = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f'cannot read {path.name} ({error}). Write: target = "Price"') from None
    known = [each.name for each in fields(Choices)]
    for name, value in choices.items():
        if name not in known:
            raise InputError(f"{path.name} has {name!r}, and may have only {listed(known, 20)}.")
        if not isinstance(value, KINDS.get(name, str)):  # type: ignore[arg-type]
            raise InputError(f"{path.name} cannot have {name} = {value!r}.")
    return choices


def read(table: Path) -> Prepared:
    choices = choices_for(table)
    try:
        return prepare(table, **{"target": "target"} | choices)
    except InputError as error:
        sidecar = table.with_suffix(".toml").name
        raise InputError(f'{error} Flags go in {sidecar}, as target = "Price".') from None

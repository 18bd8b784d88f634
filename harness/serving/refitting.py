"""`compare --save`: fit the recommended contender to every row, and store it."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import ensembles
from harness.errors import InputError
from harness.intake.prepared import Prepared
from harness.models.baselines import Labelled, OwnModel
from harness.models.contenders import Contender
from harness.models.trial import Setup
from harness.serving.predictor import SAVED, Predictor


def check_savable(contender: Contender, data: Prepared, path: Path) -> None:
    """Try the folder and the unfitted model, before the budget is spent."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Give --save a file's name.")
    try:
        nearest = next(folder for folder in path.resolve().parents if folder.exists())
        with tempfile.TemporaryDirectory(dir=nearest) as folder:
            store(contender, built(contender, data), data, Path(folder, path.name))
    except OSError as error:
        raise unwritable(path, error) from None


def refit_and_save(contender: Contender, data: Prepared, path: Path) -> None:
    # As in the worker, where the model earned its place with the same warnings hidden.
    with warnings.catch_warnings(action="ignore"):
        model = built(contender, data).fit(data.X, data.y)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        store(contender, model, data, path)
    except OSError as error:
        raise unwritable(path, error) from None


def built(contender: Contender, data: Prepared) -> Any:
    # The machine that serves the model may have other cores than this one.
    model = contender.build(Setup(data, data.choices.seed, threads=-1))
    if isinstance(contender, OwnModel) and contender.takes_frames:
        return Labelled(model, data.columns, data.categorical, data.levels)
    return model


def store(contender: Contender, model: Any, data: Prepared, path: Path) -> None:
    predictor = Predictor(contender.name, data.choices.target, data.classes, data.readings, model)
    try:
        ensembles.save(predictor, path, classes=SAVED)
    except ValueError as error:
        raise InputError(f"cannot save {contender.name}: {error}") from None


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {error.strerror or error}. Choose another --save.")

"""`compare --save`: fit the recommended contender to every row, and store it."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

import ensembles
from ensembles.serving.reasons import Typical
from harness.appraisal import amounts, decisions
from harness.appraisal.held_out import HeldOut
from harness.errors import InputError
from harness.intake.prepared import Prepared
from harness.models.contenders import Contender
from harness.models.recipes import without_tuning
from harness.models.trial import Setup


def check_savable(contender: Contender, data: Prepared, path: Path) -> None:
    """Try the folder and the unfitted model, before the budget is spent."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Give --save a file's name.")
    try:
        nearest = next(folder for folder in path.resolve().parents if folder.exists())
        with tempfile.TemporaryDirectory(dir=nearest) as folder:
            store(contender, contender.build(setup_for(data)), data, Path(folder, path.name))
    except OSError as error:
        raise unwritable(path, error) from None


def is_savable(contender: Contender, data: Prepared, scratch: Path) -> bool:
    try:
        check_savable(contender, data, scratch / "trial.model")
    except InputError:
        return False
    return True


def aids_for(data: Prepared, held: HeldOut, places: NDArray, miss_cost: float | None) -> dict:
    """What a `Predictor` needs to decide by a cost, and to give intervals and reasons."""
    aids: dict[str, Any] = {"typical": Typical.of(data.X, places)}
    if data.task == "regression":
        aids["bands"] = amounts.bands(held)
    elif data.task == "binary":
        aids["positive"] = held.rows.classes[1]
        aids["threshold"] = miss_cost and decisions.decide(held, miss_cost).threshold
    return aids


def refit_and_save(contender: Contender, data: Prepared, path: Path, **aids: Any) -> None:
    # As in the worker, where the model earned its place with the same warnings hidden.
    with warnings.catch_warnings(action="ignore"):
        model = contender.trial(setup_for(data)).fit()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        store(contender, model, data, path, **aids)
    except OSError as error:
        raise unwritable(path, error) from None


def setup_for(data: Prepared) -> Setup:
    # The machine that serves the model may have other cores than this one.
    return Setup(data, data.choices.seed, threads=-1)


def store(contender: Contender, model: Any, data: Prepared, path: Path, **aids: Any) -> None:
    target, model = data.choices.target, without_tuning(model)
    predictor = ensembles.Predictor(
        contender.name, target, data.classes, data.readings, model, **aids
    )
    try:
        ensembles.save(predictor, path)
    except ValueError as error:
        raise InputError(f"cannot save {contender.name}: {error}") from None


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {error.strerror or error}. Choose another --save.")

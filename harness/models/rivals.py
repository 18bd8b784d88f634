"""The user's own models as contenders: a library by its name, or any scikit-learn estimator."""

import hashlib
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ensembles import Encoded
from ensembles.reading.cells import listed
from harness.data import Dataset
from harness.errors import InputError
from harness.models.contenders import CONTENDERS, Contender
from harness.models.needs import Needs
from harness.models.peers import PEERS, gaps_as_level, peer_model, peer_predictor
from harness.models.trial import Setup, Trial
from harness.results.study import OWN

MOST_HISTOGRAM_LEVELS = 255  # That scikit-learn's histogram boosting takes in one column.


class WrongTaskError(InputError):
    """A classifier where a regressor is needed, or the reverse."""


@dataclass(frozen=True)
class Rival(Contender):
    digest: str = ""
    takes_frames: bool = False
    library: str = ""  # If it is a peer at its defaults.
    needs: Needs = field(default_factory=Needs)

    @property
    def description(self) -> str:
        return "At its defaults, and told the categorical columns." if self.library else "Your own."

    def obstacle(self, n_train: int) -> str | None:
        return self.needs.obstacle

    def trial(self, setup: Setup) -> Trial:
        model, train = self.build(setup), setup.train
        options, arrange = self.told_categories(model, train)
        options |= setup.options_for(model)
        if train.weights is not None:
            options[weight_keyword(model)] = options.pop("sample_weight")
        # XGBoost needs classes that count from 0, though these rows may lack one.
        y = np.unique_inverse(train.y).inverse_indices if train.classes else train.y
        trial = Trial(partial(model.fit, arrange(train.X), y, **options), arrange=arrange)
        fastest = partial(peer_predictor, self.library, setup)
        return replace(trial, predictor=fastest) if self.library else trial

    def told_categories(self, model: Any, train: Dataset) -> tuple[dict, Callable[[NDArray], Any]]:
        """Return the options for `fit`, and the form of the rows, that the model does best with."""
        package, places = package_of(model), list(train.categorical)
        if package == "catboost":
            options = {} if model.get_params().get("cat_features") else {"cat_features": places}
            model.set_params(allow_writing_files=False)
            return options, lambda X: gaps_as_level(train.labelled(X)) if places else X
        if package == "xgboost" and places:
            kinds = ["c" if at in places else "q" for at in range(len(train.columns))]
            model.set_params(enable_categorical=True, feature_types=kinds)
        options = {"categorical_feature": places} if package == "lightgbm" else {}
        return options, train.labelled if self.takes_frames else np.asarray


def package_of(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def weight_keyword(model: Any) -> str:
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    return "sample_weight"


def takes_weights(model: Any) -> bool:
    if isinstance(model, Pipeline):
        return takes_weights(model[-1])
    if hasattr(model, "cv") and hasattr(model, "estimator"):  # A search passes them on.
        return has_fit_parameter(model.estimator, "sample_weight")
    return has_fit_parameter(model, "sample_weight")


def rivals_of(against: Any, data: Dataset) -> Iterator[Rival]:
    """`against` is a name or an estimator, a list of them, or a dict of them by name."""
    if isinstance(against, Mapping):
        for name, each in against.items():
            if name in CONTENDERS or not (str(name)[:1].isalnum() and str(name).isprintable()):
                raise InputError(
                    f"a rival cannot be called {name!r}. Start with a letter or a digit, and take "
                    "no name that one of our models has."
                )
            yield replace(rival_of(each, data), name=str(name))
    else:
        several = against if isinstance(against, list | tuple) else [against]
        yield from (rival_of(each, data) for each in several)


def rival_of(given: Any, data: Dataset) -> Rival:
    if not isinstance(given, str):
        return own_model(given, data)
    if ":" in given:
        return imported(given, data)
    if (package := given.lower()) not in PEERS:
        raise InputError(f"--against takes {listed(PEERS)}, or module:object, not {given!r}.")
    if (found := peer(package)).needs.obstacle:
        raise InputError(f"{package} is not installed. Run: pip install {package}")
    return replace(found, name=package, family=OWN)


def peer(package: str) -> Rival:
    library = PEERS[package]
    build = partial(peer_model, library)
    return Rival(library, "boosting", True, build, library=library, needs=Needs.of(package))


def imported(address: str, data: Dataset) -> Rival:
    """`module:object` names an estimator, or a class or function that makes one."""
    module_name, _, name = address.partition(":")
    try:
        module = import_module(module_name.removesuffix(".py"))
        found = getattr(module, name)
        estimator = found() if callable(found) else found
    except Exception as error:  # noqa: BLE001 (the user's module may raise anything)
        is_other = isinstance(error, ModuleNotFoundError) and error.name in PEERS
        remedy = f"Run: pip install {error.name}" if is_other else "It is sought in this folder."  # type: ignore[attr-defined]
        raise InputError(
            f"cannot load {address!r}: {type(error).__name__}: {error}. {remedy}"
        ) from None
    # Its classes are pickled by name, so an edit to them shows only in the file.
    source = Path(module.__file__).read_bytes() if module.__file__ else b""
    return replace(own_model(estimator, data, source), name=address)


def own_model(estimator: Any, data: Dataset, source: bytes = b"") -> Rival:
    """A pipeline gets named columns. A bare model that cannot read levels gets them encoded."""
    check_estimator(estimator, data)
    model = clone(estimator)
    parameters = model.get_params()
    parts, is_peer = [model, *parameters.values()], package_of(model) in PEERS
    is_histogram = type(model).__name__.startswith("HistGradientBoosting")
    takes_frames = not is_peer and (
        package_of(model) == "ensembles"
        or any(isinstance(part, Pipeline) or package_of(part) in PEERS for part in parts)
        or (is_histogram and all(len(it) <= MOST_HISTOGRAM_LEVELS for it in data.levels))
    )
    if not (is_peer or takes_frames) and (data.categorical or np.isnan(data.X).any()):
        model = Encoded(model, data.categorical)
    is_ensemble = any(name.endswith("estimators") for name in parameters) or any(
        word in type(part).__name__ for part in parts for word in ("Boost", "Ensemble")
    )
    versions = [getattr(sys.modules[package_of(part)], "__version__", "") for part in parts]
    digest = hashlib.sha256(cloudpickle.dumps((model, source, versions))).hexdigest()
    name = f"your {type(estimator).__name__}"
    return Rival(name, OWN, is_ensemble, partial(copy_of, model), digest, takes_frames)


def check_estimator(estimator: Any, data: Dataset) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise InputError(f"a model of your own must be an estimator, not {estimator!r}.")
    name = type(estimator).__name__
    method = "predict_proba" if data.classes else "predict"
    if not hasattr(estimator, method) or is_classifier(estimator) != bool(data.classes):
        needed = "a classifier with predict_proba" if data.classes else "a regressor"
        raise WrongTaskError(f"the task is {data.task}, so your {name} must be {needed}.")
    if data.weights is not None and not takes_weights(estimator):
        raise InputError(f"your {name} takes no sample_weight, so it cannot heed --weight.")


def copy_of(model: Any, setup: Setup) -> Any:
    return clone(model)

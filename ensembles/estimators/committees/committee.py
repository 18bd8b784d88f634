"""What voting and stacking share: a list of named members of any kind."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from sklearn.base import TransformerMixin, clone
from sklearn.utils import Bunch, Tags
from sklearn.utils.metadata_routing import MetadataRouter

from ensembles.estimators.core.base import Estimator
from ensembles.estimators.core.members import (
    accepted,
    check_weights,
    gives_numbers,
    matched,
    narrow_tags,
    taught_classes,
    taught_targets,
    weighing,
)
from ensembles.estimators.core.metadata import is_routing, mapping, routed
from ensembles.estimators.inputs.columns import Encoded, learn_columns
from ensembles.estimators.trees.shaping import TreeModel
from ensembles.machine.compiling import Array


class Lesson(NamedTuple):
    """An unfitted member, and all that it is to be fitted with."""

    member: Any
    X: Any
    y: Array
    options: dict[str, Any]


def _reads_as_ours(member: Any) -> bool:
    """Say whether a member can take columns that were encoded for it, with default settings."""
    # A user's subclass may look at `X` itself, and so may boosting's initial estimator.
    is_ours = isinstance(member, TreeModel) and type(member).__module__.startswith("ensembles.")
    return is_ours and member.categorical_features is None and getattr(member, "init", None) is None


@dataclass(kw_only=True, eq=False, repr=False)
class Committee(TransformerMixin, Estimator):
    """The parameters of voting and stacking.

    Args:
        estimators: `(name, estimator)` pairs. `"drop"` in place of an estimator leaves it out.
        n_jobs: How many members are fitted at once, with joblib's meaning.
        verbose: Whether to show a progress bar.

    Attributes:
        estimators_: The fitted members.
        named_estimators_: The same, by name.
    """

    estimators: list[tuple[str, Any]] = field(kw_only=False)
    n_jobs: int | None = None
    verbose: int = 0

    @property
    def named_estimators(self) -> Bunch:
        """The unfitted members, by name."""
        return Bunch(**dict(self.estimators))

    def _pairs(self) -> list[tuple[str, Any]]:
        """Return `estimators`, or nothing if it is malformed: only `fit` may complain of that."""
        given = self.estimators
        is_sound = isinstance(given, list | tuple) and all(
            isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
            for pair in given
        )
        return list(given) if is_sound else []

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if `deep`, also each member by name, and its own as `name__…`."""
        parameters = super().get_params(deep)
        for name, member in self._pairs() if deep else ():
            inner = member.get_params() if hasattr(member, "get_params") else {}
            parameters |= {name: member} | {f"{name}__{key}": value for key, value in inner.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters, as `get_params` names them."""
        self.estimators = parameters.pop("estimators", self.estimators)
        if any(name in parameters for name, _ in self._pairs()):
            self.estimators = [
                (name, parameters.pop(name, member)) for name, member in self._pairs()
            ]
        return super().set_params(**parameters)

    def _active(self) -> dict[str, Any]:
        return {
            name: member
            for name, member in self._pairs()
            if not (isinstance(member, str) and member == "drop")
        }

    def _check_names(self) -> None:
        if not self._active():
            raise ValueError(
                "'estimators' must be a non-empty list of (name, estimator) pairs, "
                "not all of them dropped."
            )
        names = [name for name, _ in self._pairs()]
        taken = super().get_params(deep=False)
        faults = [name for name in names if names.count(name) > 1 or "__" in name or name in taken]
        if faults:
            raise ValueError(
                "Names in 'estimators' must be unique, free of '__', and not those of parameters. "
                f"Got {faults}."
            )

    def _lessons(
        self, X: Any, targets: Array, weights: Array | None, metadata: dict[str, Any], **offers: Any
    ) -> list[Lesson]:
        """Prepare each member's fit. `X` is read just once for all members that read it alike."""
        self._shares = [_reads_as_ours(member) for member in self._active().values()]
        shared = learn_columns(X, None) if any(self._shares) else None
        self._shared_columns = shared and shared.columns
        lessons = []
        for (name, member), shares in zip(self._active().items(), self._shares, strict=True):
            y = taught_targets(self, targets, self._classes_for(member))
            options = self._options(name, member, weights, metadata) | accepted(member, offers)
            lessons.append(Lesson(clone(member), shared if shares else X, y, options))
        return lessons

    def _classes_for(self, member: Any) -> Any:
        """Return the classes on which a member's outputs are aligned, or None for numbers."""
        return None if gives_numbers(member) else taught_classes(self, member)

    def _options(
        self, name: str, member: Any, weights: Array | None, metadata: dict[str, Any]
    ) -> dict[str, Any]:
        if weights is not None and is_routing():
            return routed(self, "fit", metadata | {"sample_weight": weights}, name, "fit")
        if weights is not None:
            check_weights(self, member)
        return routed(self, "fit", metadata, name, "fit") | weighing(member, weights)

    def get_metadata_routing(self) -> MetadataRouter:
        """Say that `fit` calls each member's `fit`."""
        router = MetadataRouter(owner=type(self).__name__)
        return router.add(**self._active(), method_mapping=mapping(fit="fit"))

    @property
    def _parts(self) -> list[Any]:
        return self.estimators_

    def _inputs(self, X: Any) -> tuple[Any, list[Any]]:
        """Return `X` in the order of training, and what each member is to be given of it."""
        X, columns = matched(self, X), self._shared_columns
        shared = columns and Encoded(columns, columns.encode(X, type(self).__name__))
        return X, [shared if shares else X for shares in self._shares]

    def _keep(self, members: list[Any]) -> None:
        fitted = dict(zip(self._active(), members, strict=True))
        self.estimators_, self._names = members, list(fitted)
        self._classes_by_member = [self._classes_for(member) for member in members]
        self.named_estimators_ = Bunch(
            **{name: fitted.get(name, "drop") for name, _ in self._pairs()}
        )

    def _output_names(self, widths: list[int], input_features: Any) -> list[str]:
        """Name the columns that `transform` gives for members of these widths."""
        self._input_names(input_features)
        prefix = type(self).__name__.lower()
        return [
            f"{prefix}_{name}{column if width > 1 else ''}"
            for name, width in zip(self._names, widths, strict=True)
            for column in range(width)
        ]

    def _input_names(self, input_features: Any) -> list[str]:
        self._require_fit()
        known, count = self._columns.names, self._columns.count
        if input_features is None:
            return known or [f"x{column}" for column in range(count)]
        if known and list(input_features) != known:
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(input_features) != count:
            raise ValueError(
                f"input_features should have length equal to the number of features, {count}."
            )
        return list(input_features)

    def __sklearn_tags__(self) -> Tags:
        tags = narrow_tags(super().__sklearn_tags__(), list(self._active().values()))
        tags.transformer_tags.preserves_dtype = []
        return tags

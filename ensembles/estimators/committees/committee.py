"""What voting and stacking share: a list of named members of any kind."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, NamedTuple, Self, cast

from sklearn.base import TransformerMixin, clone
from sklearn.utils import Bunch, Tags
from sklearn.utils.metadata_routing import MetadataRouter

from ensembles.estimators.core.base import Estimator, NotASumError
from ensembles.estimators.core.checks import check_counts_match, check_readers
from ensembles.estimators.core.members import (
    accepted,
    check_weights,
    gives_numbers,
    matched,
    member_classes,
    member_targets,
    narrow_tags,
    weighing,
)
from ensembles.estimators.core.metadata import is_routing, mapping, routed
from ensembles.estimators.core.state import Classes, Fitted, Learned, ModelState, State
from ensembles.estimators.core.sums import ARE_LINEAR, as_sum
from ensembles.estimators.inputs.columns import Columns, Encoded, learn_columns
from ensembles.estimators.trees.shaping import TreeModel
from ensembles.machine.compiling import Array
from ensembles.model.trees import join


@dataclass(kw_only=True, eq=False, repr=False)
class CommitteeState(State):
    members: list[Fitted]
    names: list[str]
    member_classes: list[Classes | None]  # the labels that each learned, or None for numbers
    shared_columns: Columns | None  # by which `X` is encoded once, for the members that share it
    shares: list[bool]

    def check(self) -> None:
        super().check()
        check_counts_match(*map(len, (self.members, self.names, self.member_classes, self.shares)))
        check_readers([*compress(self.members, self.shares)], TreeModel, self.shared_columns)


class Job(NamedTuple):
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

    state_type: ClassVar[type[State]] = CommitteeState
    estimators_ = Learned("members")

    @cached_property
    def named_estimators_(self) -> Bunch:
        fitted = dict(zip(self.state_.names, self.state_.members, strict=True))
        return Bunch(**{name: "drop" for name, _ in self._pairs()} | fitted)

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

    def _jobs(
        self, X: Any, targets: Array, weights: Array | None, metadata: dict[str, Any], **offers: Any
    ) -> tuple[list[Job], Columns | None]:
        """Prepare each member's fit. `X` is read just once for all members that read it alike."""
        members = self._active()
        shared = learn_columns(X, None) if any(map(_reads_as_ours, members.values())) else None
        jobs = []
        for name, member in members.items():
            y = member_targets(self.state_, targets, self._classes_for(member))
            options = self._options(name, member, weights, metadata) | accepted(member, offers)
            jobs.append(Job(clone(member), shared if _reads_as_ours(member) else X, y, options))
        return jobs, shared.columns if shared else None

    def _classes_for(self, member: Any) -> Any:
        """Return the classes on which a member's outputs are aligned, or None for numbers."""
        return None if gives_numbers(member) else member_classes(self.state_, member)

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

    def _inputs(self, X: Any) -> tuple[Any, list[Any]]:
        """Return `X` in the order of training, and what each member is to be given of it."""
        X, state = matched(self, X), self.state_
        columns = state.shared_columns
        shared = columns and Encoded(columns, columns.encode(X, type(self).__name__))
        return X, [shared if shares else X for shares in state.shares]

    def _keep(self, members: list[Any], shared: Columns | None) -> None:
        self.state_: CommitteeState = CommitteeState(
            **self.state_.shared,
            members=members,
            names=list(self._active()),
            member_classes=[*map(self._classes_for, members)],
            shared_columns=shared,
            shares=[shared is not None and _reads_as_ours(member) for member in members],
        )

    def _blend_weights(self) -> tuple[Array, Array | float]:
        """Return each member's weight in a linear blend, and what is added to it."""
        raise NotImplementedError

    def _as_sum(self) -> ModelState:
        members = self.estimators_
        weights, intercept = self._blend_weights()
        sums = [*map(as_sum, members)]
        models, columns = [it.model for it in sums], sums[0].columns
        if any(it.columns != columns for it in sums):
            raise NotASumError("its members read the columns in different ways")
        if any(model.link not in ARE_LINEAR for model in models):
            raise NotASumError(
                "it blends its members after a logistic, softmax or exponential function"
            )
        if len({(model.link, len(model.baseline)) for model in models}) > 1:
            raise NotASumError("its members predict different classes")
        pairs = [(it, weight / it.divisor) for it, weight in zip(models, weights, strict=True)]
        trees = join([it.trees._replace(values=it.trees.values * scale) for it, scale in pairs])
        baseline = intercept + sum(it.baseline * scale for it, scale in pairs)
        blend = replace(models[0], trees=trees, baseline=cast(Array, baseline), divisor=1.0)
        return ModelState(columns=columns, classes=self.state_.classes, model=blend)

    def _output_names(self, widths: list[int], input_features: Any) -> list[str]:
        """Name the columns that `transform` gives for members of these widths."""
        self._input_names(input_features)
        prefix = type(self).__name__.lower()
        return [
            f"{prefix}_{name}{column if width > 1 else ''}"
            for name, width in zip(self.state_.names, widths, strict=True)
            for column in range(width)
        ]

    def _input_names(self, input_features: Any) -> list[str]:
        known, count = self.state_.columns.names, self.state_.columns.count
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

"""A tree as rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ensembles.estimators.core.state import State
from ensembles.estimators.inputs.columns import Columns
from ensembles.estimators.trees.tree import DecisionTree
from ensembles.estimators.trees.tree_view import TreeView

MOST_LEVELS_SHOWN = 12


def export_text(
    decision_tree: DecisionTree,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int = 10,
    spacing: int = 3,
    decimals: int | None = None,
    show_weights: bool = False,
) -> str:
    """Write a fitted decision tree as indented rules, with its columns' and levels' own names.

    Args:
        decision_tree: A fitted `DecisionTreeClassifier` or `DecisionTreeRegressor`, or a member of
            an ensemble's `estimators_`.
        feature_names: Replaces the names of the columns.
        class_names: Replaces the names of the classes, in the order of `classes_`.
        max_depth: Branches below this depth are summed up in one line.
        spacing: The width of one step of indentation.
        decimals: Digits after the point. `None` writes up to ten significant digits.
        show_weights: Whether a classifier's leaves show the weight of each class.
    """
    if not isinstance(decision_tree, DecisionTree):
        raise TypeError(
            f"export_text takes one decision tree, not {type(decision_tree).__name__}. "
            "Pass one of its estimators_."
        )
    tree = decision_tree.tree_
    names = _feature_names(decision_tree.state_.columns, feature_names)
    classes = _class_names(decision_tree.state_, class_names)
    form = ".10g" if decimals is None else f".{decimals}f"
    lines, pending = [], [(0, 0, "")]
    while pending:
        node, depth, rule = pending.pop()
        if depth:
            lines.append(_indent(depth - 1, spacing) + rule)
        indent = _indent(depth, spacing)
        if tree.children_left[node] < 0:
            lines.append(indent + _leaf(tree, node, classes, form, show_weights))
        elif depth > max_depth:
            lines.append(f"{indent}truncated branch of {tree.n_node_samples[node]} rows")
        else:
            left, right = _rules(tree, node, str(names[tree.feature[node]]), form)
            pending.append((tree.children_right[node], depth + 1, right))
            pending.append((tree.children_left[node], depth + 1, left))
    return "\n".join(lines) + "\n"


def _feature_names(columns: Columns, given: Sequence[str] | None) -> Sequence[str]:
    count = columns.count
    if given is None:
        return columns.names or [f"feature_{at}" for at in range(count)]
    if len(given) != count:
        raise ValueError(f"feature_names must contain {count} elements, got {len(given)}.")
    return list(given)


def _class_names(state: State, given: Sequence[str] | None) -> list[Any]:
    """Return the names of each output's classes. A regressor has none."""
    if given is None:
        return state.classes_by_output
    if state.class_count != len(given):
        raise ValueError(
            f"class_names must have one name for each class of a single output, got {len(given)}."
        )
    return [list(given)]


def _indent(depth: int, spacing: int) -> str:
    return ("|" + " " * spacing) * depth + "|" + "-" * spacing + " "


def _rules(tree: TreeView, node: int, name: str, form: str) -> tuple[str, str]:
    """Return the conditions of the left and right sides."""
    missing_left, threshold = tree.missing_go_to_left[node], tree.threshold[node]
    if node in tree.levels:
        levels = tree.levels[node][:MOST_LEVELS_SHOWN]
        hidden = len(tree.levels[node]) - MOST_LEVELS_SHOWN
        listed = "{" + ", ".join([*map(str, levels), *[f"and {hidden} more"] * (hidden > 0)]) + "}"
        inside, outside = f"{name} in {listed}", f"{name} not in {listed}"
        return (outside, inside) if missing_left else (inside, outside)
    if threshold == np.inf:
        return f"{name} is not missing", f"{name} is missing"
    # Missing values go to the heavier side unless a rule says otherwise.
    weights = tree.weighted_n_node_samples
    is_told = missing_left != (
        weights[tree.children_left[node]] > weights[tree.children_right[node]]
    )
    left, right = (" or missing" if is_told and missing_left == side else "" for side in (1, 0))
    return f"{name} <= {threshold:{form}}{left}", f"{name} >  {threshold:{form}}{right}"


def _leaf(tree: TreeView, node: int, classes: list[Any], form: str, show_weights: bool) -> str:
    def listed(numbers: Any) -> str:
        return "[" + ", ".join(format(number, form) for number in numbers) + "]"

    values = tree.value[node]
    if not classes:
        return f"value: {listed(values[:, 0])}"
    chosen = (labels[shares.argmax()] for labels, shares in zip(classes, values, strict=True))
    weights = f"weights: {listed(values.ravel() * tree.weighted_n_node_samples[node])} "
    return f"{weights * show_weights}class: {', '.join(map(str, chosen))}"

"""Write down what a team has done: its losses, and its trees with bins turned back into values."""

import numpy as np

from ensembles.learn.common.ranking import MISSING
from ensembles.learn.common.rows import ROLES
from ensembles.learn.histogram.binning import Binned
from ensembles.learn.histogram.state import GROW, Log, State, hessian_in, rows_in
from ensembles.machine.compiling import Array, Record, subroutine
from ensembles.model.routing import add_level, make_leaf, rule_for
from ensembles.model.trees import Trees


def logged_trees(log: Log, orders: Array) -> Trees:
    """Copy out the trees that these orders grew."""
    grown = orders[orders["command"] & GROW > 0]
    roots = np.append(0, grown["nodes"])
    outputs = grown["output"].copy()
    return log.trees(roots, outputs, slice(grown["level_sets"][-1]))


@subroutine
def report(state: State, orders: Array, at: int) -> None:
    order, rows = orders[at], state.rows
    if at:
        order.nodes, order.level_sets = orders[at - 1].nodes, orders[at - 1].level_sets
    if order.command & GROW:
        _record(state, order)
    for role in range(ROLES):
        total = 0.0
        for block in range(len(rows.block_losses)):
            total += rows.block_losses[block, role]
        order.losses[role] = total / rows.role_weights[role] if rows.role_weights[role] else np.nan


@subroutine
def _record(state: State, order: Record) -> None:
    """A node's impurity is the gain of all splits from it down, so gains follow as in any tree."""
    plan = state.plan[0]
    data = state.data
    log = state.log
    root = order.nodes
    for index in range(plan.nodes - 1, -1, -1):
        node = log.nodes[root + index]
        summary = log.summaries[root + index]
        grown = state.nodes[index]
        choice = grown.choice
        left = grown.left
        log.steps[root + index, 0] = state.steps[index]
        make_leaf(node)
        summary.cover = hessian_in(plan, grown.packed) / plan.hessian_scale
        summary.rows = rows_in(plan, grown.packed)
        summary.impurity = 0.0
        summary.discount = 1 - choice.merit / choice.gain if left and choice.gain else 0.0
        if left:
            first, second = log.summaries[root + left], log.summaries[root + left + 1]
            below = first.cover * first.impurity + second.cover * second.impurity
            summary.impurity = (below + choice.gain * plan.gain_unit) / summary.cover
            is_categorical = data.level_counts[choice.feature] > 0
            node.jump = left - index
            node.rule = rule_for(choice.feature, is_categorical, choice.missing_right)
            node.threshold = data.edges[choice.feature, choice.bin - 1]
            if is_categorical:
                node.threshold = order.level_sets
                order.level_sets = _record_levels(
                    data, choice.feature, state.sides[index], log.level_sets, order.level_sets
                )
    order.nodes += plan.nodes


@subroutine
def _record_levels(data: Binned, feature: int, sides: Array, level_sets: Array, start: int) -> int:
    first = data.level_starts[feature]
    level_sets[start] = 0
    for code in range(data.level_starts[feature + 1] - first):
        if sides[data.level_bins[first + code]] != sides[MISSING]:
            add_level(level_sets, start, code)
    return start + level_sets[start] + 1

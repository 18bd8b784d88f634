"""The leader's decisions between meetings of the team: which nodes split, and what to sum next."""

import math

import numpy as np

from ensembles.learn.common.limits import UNLIMITED, child_bounds, may_split, priority_of
from ensembles.learn.common.ordering import pop, push
from ensembles.learn.common.sampling import draw_next, random_bits
from ensembles.learn.histogram.scanning import NO_CUT, beats
from ensembles.learn.histogram.state import BATCH, NONE, SHARED_ROWS, State, hessian_in, rows_in
from ensembles.machine.arithmetic import EXACT_BITS
from ensembles.machine.compiling import Record, subroutine
from ensembles.machine.lanes import load, store
from ensembles.model.bins import BINS

SMALLEST_SUM = 1e-200
NOISE = 1e-14  # a gain this small beside the node's own score comes from rounding


@subroutine
def plan_root(state: State, team_size: int) -> None:
    plan, root = state.plan[0], state.nodes[0]
    _choose_scales(state)
    plan.free = len(state.free)
    plan.nodes = 1
    plan.queued = plan.jobs = 0
    for histogram in range(plan.free):
        state.free[histogram] = histogram
    root.parent = NONE
    root.left = 0
    root.depth = 0
    root.histogram = NONE
    root.holds_rows = True
    root.upper = state.settings.max_step / plan.step_unit
    root.lower = -root.upper
    root.packed = plan.bag_rows << plan.hessian_bits
    _add_job(state, 0, NONE, NONE, team_size)


@subroutine
def _choose_scales(state: State) -> None:
    """Scale by powers of two, as far as the largest possible sum allows.

    The bound comes from all rows together, so one huge gradient costs the others few of their bits.
    """
    plan, settings = state.plan[0], state.settings
    moments = state.rows.block_moments[state.plan[0].output]
    squares = hessian = SMALLEST_SUM
    for block in range(len(moments)):
        squares += moments[block, 0]
        hessian += moments[block, 1]
    plan.hessian_bits = min(EXACT_BITS, 63 - math.frexp(plan.bag_rows + 1.0)[1])
    # One spare bit takes up the rounding of every row.
    gradient = math.sqrt(squares * plan.bag_rows)
    plan.gradient_scale = math.ldexp(1.0, EXACT_BITS - 1 - math.frexp(gradient)[1])
    plan.hessian_scale = math.ldexp(1.0, int(plan.hessian_bits) - 1 - math.frexp(hessian)[1])
    plan.step_unit = plan.hessian_scale / plan.gradient_scale
    plan.gain_unit = plan.step_unit / plan.gradient_scale
    plan.penalty = np.rint(settings.l2_penalty * plan.hessian_scale)
    plan.floor = max(settings.hessian_floor * plan.hessian_scale, 1.0)
    plan.noise = squares / hessian / plan.gain_unit


@subroutine
def plan_next(state: State, team_size: int) -> None:
    """Queue the nodes that were just searched, then split a batch and list the jobs that follow."""
    plan, limits = state.plan[0], state.settings.limits
    for entry in range(2 * plan.jobs):
        node = state.jobs[entry // 2].sibling if entry % 2 else state.jobs[entry // 2].node
        if node != NONE:
            _queue_best(state, node, entry)
    batch = BATCH if limits.max_leaves == UNLIMITED else 1
    plan.jobs = 0
    while plan.queued and plan.jobs < batch and (plan.nodes + 1) // 2 < limits.max_leaves:
        _split(state, pop(state.queue, plan.queued), team_size)
        plan.queued -= 1
    if not plan.jobs:
        rate = plan.step_unit * state.settings.learning_rate
        for node in range(plan.nodes):
            state.steps[node] = step_of(plan, state.nodes[node]) * rate


@subroutine
def _queue_best(state: State, index: int, entry: int) -> None:
    plan, limits = state.plan[0], state.settings.limits
    node, choices = state.nodes[index], state.choices[entry]
    best = 0
    for tile in range(1, len(choices)):
        if beats(plan, index, choices[tile].merit, choices[tile].feature, choices[best]):
            best = tile
    choice = choices[best]
    step = step_of(plan, node)
    root_cover = hessian_in(plan, state.nodes[0].packed) / plan.hessian_scale
    is_enough = choice.gain * plan.gain_unit >= limits.min_decrease * root_cover
    # A root may split for no gain, or a balanced exclusive-or could never be learned.
    is_real = index == 0 or choice.gain > NOISE * abs(step * node.gradient)
    is_open = may_split(limits, node.depth, rows_in(plan, node.packed))
    if choice.merit > NO_CUT and is_enough and is_real and is_open:
        node.choice = choice
        store(state.sides[index], 0, load(state.choice_sides[entry, best], 0, BINS))
        push(state.queue, plan.queued, priority_of(limits, index, choice.merit), index)
        plan.queued += 1
    else:
        _release(state, node)


@subroutine
def step_of(plan: Record, node: Record) -> float:
    newton = -node.gradient / max(hessian_in(plan, node.packed) + plan.penalty, plan.floor)
    return min(max(newton, node.lower), node.upper)


@subroutine
def _split(state: State, index: int, team_size: int) -> None:
    plan, limits, nodes = state.plan[0], state.settings.limits, state.nodes
    parent = nodes[index]
    left = plan.nodes
    _make_children(state, index)
    smaller = left + (nodes[left].packed > nodes[left + 1].packed)
    larger = 2 * left + 1 - smaller
    depth = parent.depth + 1
    # Rows are not moved for the sake of leaves: each finds its leaf when the tree is done.
    is_last = (plan.nodes + 1) // 2 == limits.max_leaves
    if is_last or not may_split(limits, depth, rows_in(plan, nodes[larger].packed)):
        _release(state, parent)
        return
    parent.holds_rows = False
    nodes[left].holds_rows = True
    nodes[left + 1].holds_rows = True
    nodes[larger].histogram = parent.histogram
    _add_job(state, smaller, NONE if parent.histogram == NONE else larger, index, team_size)
    if parent.histogram == NONE:
        _add_job(state, larger, NONE, NONE, team_size)


@subroutine
def _make_children(state: State, index: int) -> None:
    plan, parent = state.plan[0], state.nodes[index]
    choice = parent.choice
    parent.left = plan.nodes
    plan.nodes += 2
    middle = 0.0
    for side in range(2):
        child = state.nodes[parent.left + side]
        child.depth = parent.depth + 1
        child.parent = index
        child.left = 0
        child.histogram = NONE
        child.holds_rows = False
        child.gradient = parent.gradient - choice.gradient if side else choice.gradient
        child.packed = parent.packed - choice.packed if side else choice.packed
        child.lower, child.upper = parent.lower, parent.upper
        middle += step_of(plan, child) / 2
    for side in range(2):
        child = state.nodes[parent.left + side]
        direction = state.settings.limits.monotone[choice.feature]
        child.lower, child.upper = child_bounds(
            parent.lower, parent.upper, middle, direction, side == 1
        )


@subroutine
def _release(state: State, node: Record) -> None:
    if node.histogram != NONE:
        state.free[state.plan[0].free] = node.histogram
        state.plan[0].free += 1


@subroutine
def _add_job(state: State, index: int, sibling: int, partitions: int, team_size: int) -> None:
    plan = state.plan[0]
    node = state.nodes[index]
    job = state.jobs[plan.jobs]
    is_large = rows_in(plan, node.packed) > SHARED_ROWS * team_size
    plan.shares *= plan.jobs > 0
    is_shared = is_large and plan.shares < state.parts.shape[1]
    job.node, job.sibling, job.partitions = index, sibling, partitions
    job.share = plan.shares if is_shared else NONE
    plan.shares += is_shared
    # A histogram is kept only if a child may need it, and only while the pool lasts.
    if plan.free and node.depth + 1 < state.settings.limits.max_depth:
        plan.free -= 1
        node.histogram = state.free[plan.free]
    is_drawn = state.settings.limits.features_per_split < len(state.candidates)
    if is_drawn or len(state.settings.interactions):
        _allow_features(state, index, 2 * plan.jobs)
        if sibling != NONE:
            _allow_features(state, sibling, 2 * plan.jobs + 1)
    plan.jobs += 1


@subroutine
def _allow_features(state: State, index: int, entry: int) -> None:
    """Allow the features that share a group with all those above the node, then draw among them."""
    groups = state.settings.interactions
    allowed = state.allowed[entry]
    nodes = state.nodes
    for feature in range(len(allowed)):
        allowed[feature] = len(groups) == 0
        state.candidates[feature] = feature
    for group in range(len(groups)):
        above = nodes[index].parent
        while above != NONE and groups[group, nodes[above].choice.feature]:
            above = nodes[above].parent
        for feature in range(len(allowed) * (above == NONE)):
            allowed[feature] |= groups[group, feature]
    seed = random_bits(state.plan[0].seed, index)
    kept = 0
    for drawn in range(len(allowed)):
        feature = draw_next(state.candidates, drawn, seed)
        allowed[feature] &= kept < state.settings.limits.features_per_split
        kept += allowed[feature]

"""A team grows one boosted tree, a batch of nodes at a time.

Each batch has three phases, with a barrier after each:

* By rows. Each thread partitions its own shard, and lines up the sums of the rows to be added.
* By tiles. One thread takes a job's tile from empty histogram to best split, while it is in cache.
* The leader decides what to split next.

The helpers stay in `run_orders` for a whole fit. The leader returns to Python after each list.
"""

from ensembles.learn.common.partition import partition
from ensembles.learn.common.rows import (
    BLOCK_ROWS,
    IN_BAG,
    OUT_OF_BAG,
    PREFETCH_ROWS,
    VALIDATION,
    Rows,
)
from ensembles.learn.common.sampling import random_bits
from ensembles.learn.histogram.frontier import plan_next, plan_root
from ensembles.learn.histogram.histograms import accumulate, add_multiple, add_rows, clear
from ensembles.learn.histogram.recording import report
from ensembles.learn.histogram.scanning import open_tile, search_tile
from ensembles.learn.histogram.state import ADVANCE, BAG, DERIVE, GROW, NONE, State
from ensembles.learn.losses.derivatives import derive_block
from ensembles.machine.ahead import ahead
from ensembles.machine.arithmetic import to_integer
from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, Record, kernel, subroutine
from ensembles.machine.lanes import WIDTH, load, pack, prefetch, store
from ensembles.machine.threads import TeamThread, barrier, share_of

ACTIVE, IDLE = 0, 1
CACHED_ROWS = 8192


@kernel
def run_orders(owned_thread: TeamThread, owned_state: State, orders: Array) -> None:
    thread = borrow(owned_thread)
    state = borrow(owned_state)
    done = 0
    while thread.number or done < len(orders):
        if thread.number == 0:
            _announce(state, orders[done], thread.team_size)
        if not barrier(thread):
            return
        _carry_out(thread, state)
        barrier(thread)
        if thread.number == 0:
            report(state, borrow(orders), done)
            done += 1


@subroutine
def _announce(state: State, order: Record, team_size: int) -> None:
    plan = state.plan[0]
    plan.command, plan.output, plan.seed = order.command, order.output, order.seed
    if plan.command & BAG:
        _draw_bag(state.rows, plan.training_rows, plan.bag_rows, plan.seed)
    if plan.command & GROW:
        plan_root(state, team_size)


@subroutine
def _draw_bag(rows: Rows, remaining: int, wanted: int, seed: int) -> None:
    """Draw without replacement in one pass, by Knuth's selection sampling."""
    roles = rows.roles
    weights = rows.weights
    in_bag = 0.0
    out_of_bag = 0.0
    for row in range(len(roles)):
        is_training = roles[row] != VALIDATION
        is_drawn = is_training & ((random_bits(seed, row) >> 21) * remaining < wanted << 32)
        roles[row] = VALIDATION - int(is_training) - int(is_drawn)
        in_bag += weights[row] * is_drawn
        out_of_bag += weights[row] * (is_training != is_drawn)
        remaining -= is_training
        wanted -= is_drawn
    rows.role_weights[IN_BAG], rows.role_weights[OUT_OF_BAG] = in_bag, out_of_bag


@subroutine
def _carry_out(thread: TeamThread, state: State) -> None:
    plan = state.plan[0]
    rows = state.rows
    command = state.plan[0].command
    first_block, end_block = share_of(thread, len(rows.block_losses))
    if command & GROW:
        _plant(thread, state, first_block * BLOCK_ROWS, end_block * BLOCK_ROWS)
        _grow(thread, state)
    scores = rows.scores[plan.output]
    steps = state.steps
    leaves = rows.leaves
    for block in range(first_block, end_block):
        if command & ADVANCE:
            for row in range(block * BLOCK_ROWS, (block + 1) * BLOCK_ROWS):
                scores[row] += steps[leaves[row]]
        if command & DERIVE:
            derive_block(rows, state.settings.formula, plan.loss_parameter, block)


@subroutine
def _plant(thread: TeamThread, state: State, start: int, stop: int) -> None:
    order = state.rows.order
    spill = state.spill[thread.number]
    roles = state.rows.roles
    spans = state.spans[thread.number, 0]
    for row in range(start, stop):
        order[row], spill[row - start] = row, roles[row]
    active = partition(order, spill, IN_BAG, spill, start, stop)
    spans[ACTIVE].start, spans[ACTIVE].stop = start, active
    spans[IDLE].start, spans[IDLE].stop = active, stop


@subroutine
def _grow(thread: TeamThread, state: State) -> None:
    plan = state.plan[0]
    while plan.jobs:
        for job in range(plan.jobs):
            _prepare_rows(thread, state, state.jobs[job])
        barrier(thread)
        # Numbered tile first, so that a thread keeps coming back to the same bins and histograms.
        first, end = share_of(thread, len(state.data.bins) * plan.jobs)
        for task in range(first, end):
            _search(thread, state, task % plan.jobs, task // plan.jobs)
        barrier(thread)
        if thread.number == 0:
            plan_next(state, thread.team_size)
        barrier(thread)
    for node in range(plan.nodes):
        if state.nodes[node].holds_rows:
            _find_leaves(thread, state, node)


@subroutine
def _prepare_rows(thread: TeamThread, state: State, job: Record) -> None:
    if job.partitions != NONE:
        for kind in range(IDLE + 1):
            _partition(thread, state, job.partitions, kind)
    span = state.spans[thread.number, job.node, ACTIVE]
    tile_bins = state.data.tile_bins
    if job.share == NONE:
        _line_up(state, span.start, span.stop, span.start)
        return
    parts = state.parts[thread.number, job.share]
    for tile in range(len(parts)):
        clear(parts[tile], tile_bins[tile])
    # A large node goes in stretches, whose sums stay in cache for every tile.
    for start in range(span.start, span.stop, CACHED_ROWS):
        stop = min(start + CACHED_ROWS, span.stop)
        _line_up(state, start, stop, span.start)
        for tile in range(len(parts)):
            add_rows(parts[tile], state, thread.number, tile, start, stop, span.start)


@subroutine
def _line_up(state: State, start: int, stop: int, first: int) -> None:
    plan = state.plan[0]
    order = state.rows.order
    ordered_sums = state.rows.ordered_sums
    derivatives = state.rows.derivatives[plan.output]
    scales = pack((plan.gradient_scale, plan.hessian_scale))
    one_row = pack((0, 1 << plan.hessian_bits))
    for offset in range(stop - start):
        prefetch(derivatives, 2 * order[start + offset + PREFETCH_ROWS])
        scaled = load(derivatives, 2 * order[start + offset], 2) * scales
        store(ordered_sums, 2 * (first + offset), to_integer(scaled) + one_row)


@subroutine
def _partition(thread: TeamThread, state: State, index: int, kind: int) -> None:
    node, spans = state.nodes[index], state.spans[thread.number]
    order, spill = state.rows.order, state.spill[thread.number]
    slot = state.data.slots[node.choice.feature]
    sides = state.sides[index]
    start, stop = spans[index, kind].start, spans[index, kind].stop
    bins, lane = state.data.bins[slot // WIDTH], slot % WIDTH
    for position in range(start, stop):
        spill[position - start] = sides[load(bins, WIDTH * order[position] + lane, 1)[0]]
    left = partition(order, spill, 0, spill, start, stop)
    first, second = spans[node.left, kind], spans[node.left + 1, kind]
    first.start, first.stop = start, left
    second.start, second.stop = left, stop


@subroutine
def _search(thread: TeamThread, state: State, job_index: int, tile: int) -> None:
    job = state.jobs[job_index]
    histograms = state.histograms[tile]
    bin_count = state.data.tile_bins[tile]
    node = state.nodes[job.node]
    own = len(state.free) + thread.number
    histogram = histograms[own if node.histogram == NONE else node.histogram]
    clear(histogram, bin_count)
    for other in range(thread.team_size):
        if job.share == NONE:
            span = state.spans[other, job.node, ACTIVE]
            add_rows(histogram, state, thread.number, tile, span.start, span.stop, span.start)
        else:
            add_multiple(histogram, state.parts[other, job.share, tile], bin_count, 1)
    accumulate(histogram, bin_count)
    if job.node == 0 and tile == 0:
        node.gradient, node.packed = histogram[bin_count - 1, 0], histogram[bin_count - 1, 1]
    if job.node == 0 and state.plan[0].opening_bin:
        open_tile(state, thread.number, histogram, tile)
    else:
        search_tile(state, thread.number, histogram, tile, job.node, 2 * job_index)
    if job.sibling != NONE:
        inherited = histograms[state.nodes[job.sibling].histogram]
        add_multiple(inherited, histogram, bin_count, -1)
        search_tile(state, thread.number, inherited, tile, job.sibling, 2 * job_index + 1)


@subroutine
def _find_leaves(thread: TeamThread, state: State, index: int) -> None:
    node, order = state.nodes[index], state.rows.order
    leaves, sides = state.rows.leaves, state.sides[index]
    left = node.left
    slot = state.data.slots[node.choice.feature]
    bins, lane = state.data.bins[slot // WIDTH], slot % WIDTH
    for kind in range(IDLE + 1):
        span = state.spans[thread.number, index, kind]
        for _, row in ahead(order, span.start, span.stop):
            leaves[row] = left + sides[load(bins, WIDTH * row + lane, 1)[0]] if left else index

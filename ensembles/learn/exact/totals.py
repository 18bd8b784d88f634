"""Sum a node's targets, and line up each row's share of them for the split search."""

import math

from ensembles.learn.exact.criteria import SMALLEST, Targets
from ensembles.learn.exact.workspace import SQUARES, SUMS, TOTAL, WEIGHT, Workspace
from ensembles.machine.ahead import ahead
from ensembles.machine.compiling import Array, inlined
from ensembles.machine.lanes import full, load, pack, store, where


@inlined
def sum_targets(targets: Targets, work: Workspace, values: Array) -> bool:
    """Fill in the focus and the node's `values`. Return whether its rows' targets differ."""
    focus = work.focus[0]
    focus.channels = 0
    if targets.width > 1 or targets.is_logarithmic:
        return _sum_columns(targets, work, values)
    rows = work.rows
    amounts = targets.amounts[0]
    row_sums = work.row_sums
    start = focus.start
    weights = work.weights
    origin = amounts[rows[start]]
    sums = full(0.0, SUMS)
    spread = 0.0
    for position in range(focus.rows):
        row = rows[start + position]
        amount = amounts[row] - origin
        share = weights[row] * amount
        own = pack((1.0, weights[row], share, share * amount))
        store(row_sums, SUMS * position, own)
        sums = sums + own
        spread += abs(amount)
    focus.origin = origin
    focus.weight = sums[WEIGHT]
    focus.total = sums[TOTAL]
    focus.average = focus.total / focus.weight
    focus.scale = focus.weight
    focus.risk = max(sums[SQUARES] - focus.total * focus.average, 0.0)
    values[0] = origin + focus.average
    return spread > 0


@inlined
def _sum_columns(targets: Targets, work: Workspace, values: Array) -> bool:
    focus, totals, rows, row_sums = work.focus[0], work.totals, work.rows, work.row_sums
    weights = work.weights
    start = focus.start
    weight = 0.0
    varies = False
    focus.risk = 0.0
    for position in range(focus.rows):
        row_weight = weights[rows[start + position]]
        store(row_sums, SUMS * position, pack((1.0, row_weight, 0.0, 0.0)))
        weight += row_weight
    for column in range(targets.width):
        totals[column] = 0.0
    for output in range(len(targets.amounts)):
        varies |= _sum_output(targets, work, output)
    for column in range(targets.width):
        values[column] = totals[column] / weight
    for column in range(0 if targets.are_classes else targets.width):
        values[column] += work.origins[column]
    focus.weight = focus.scale = weight
    focus.risk = max(focus.risk - _choose_channels(targets, work), 0.0) if varies else 0.0
    return varies


@inlined
def _sum_output(targets: Targets, work: Workspace, output: int) -> bool:
    focus, rows, totals, row_sums = work.focus[0], work.rows, work.totals, work.row_sums
    columns, amounts = targets.columns[output], targets.amounts[output]
    row_channels, row_amounts = work.row_channels[output], work.row_amounts[output]
    start = focus.start
    is_poisson = targets.is_logarithmic and not targets.are_classes
    are_classes = targets.are_classes
    first_column = columns[rows[start]]
    first_amount = 1.0 if are_classes else amounts[rows[start]]
    origin = work.origins[output] = 0.0 if targets.are_classes or is_poisson else first_amount
    varies = False
    own_scores = 0.0
    total = 0.0
    for position in range(focus.rows):
        row = rows[start + position]
        column = columns[row]
        amount = 1.0 if are_classes else amounts[row]
        varies |= (column != first_column) | (amount != first_amount)
        share = load(row_sums, SUMS * position + WEIGHT, 1)[0] * (amount - origin)
        row_channels[position], row_amounts[position] = column, share
        own_scores += share * (amount - origin)
        total += share
    totals[first_column] += 0.0 if are_classes else total
    for position, column in ahead(row_channels, 0, focus.rows if are_classes else 0):
        totals[column] += row_amounts[position]
    focus.risk += 0.0 if targets.is_logarithmic else own_scores
    for position in range(focus.rows if is_poisson else 0):
        amount = max(amounts[rows[start + position]], SMALLEST)
        focus.risk += row_amounts[position] * math.log(amount)
    return varies


@inlined
def _choose_channels(targets: Targets, work: Workspace) -> float:
    """Give a channel to each column that the node has, often few. Return the node's own score."""
    focus, totals, channel_of, row_sums = work.focus[0], work.totals, work.channel_of, work.row_sums
    count = 0
    primary = 0
    score = 0.0
    keeps_all = not (targets.are_classes or targets.is_logarithmic)
    for column in range(targets.width):
        is_kept = (totals[column] != 0) | keeps_all
        totals[count] = totals[column]
        channel_of[column] = count * is_kept
        count += is_kept
    for channel in range(count):
        score += totals[channel] * totals[channel]
        # Of two classes the second is primary, since monotone constraints speak of its share.
        wins = (targets.width == 2) | (totals[channel] > totals[primary])
        primary += (channel - primary) * (wins & targets.are_classes)
    focus.total = totals[primary]
    focus.origin = work.origins[0]
    focus.average = focus.total / focus.weight
    # Where every column keeps its place, only the first has anything to add to the primary.
    for output in range(1 if keeps_all else len(targets.amounts)):
        row_channels, row_amounts = work.row_channels[output], work.row_amounts[output]
        for position in range(focus.rows):
            channel = row_channels[position] = channel_of[row_channels[position]]
            is_primary = full(channel, SUMS) == primary
            share = where(is_primary, pack((0.0, 0.0, row_amounts[position], 0.0)), 0.0)
            store(row_sums, SUMS * position, load(row_sums, SUMS * position, SUMS) + share)
    is_gini = targets.are_classes and not targets.is_logarithmic
    if is_gini and count == 2 and len(targets.amounts) == 1:
        focus.scale *= 2  # the other class's term equals the primary's
    elif targets.width > 1:
        focus.channels = count
    score = 0.0 if targets.is_logarithmic else score / focus.weight
    for channel in range(count if targets.is_logarithmic else 0):
        score += totals[channel] * math.log(totals[channel] / focus.weight)
    return score

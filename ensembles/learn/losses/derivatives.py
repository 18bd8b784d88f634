"""Each loss with its gradient and hessian, eight rows at a time.

A formula takes targets and scores, and returns the loss and its two derivatives by the score. Where
the true hessian is zero, it gives 1, and `losses` then sets each leaf to its exact optimum.
"""

from ensembles.learn.common.rows import BLOCK_ROWS, IN_BAG, OUT_OF_BAG, VALIDATION, Rows
from ensembles.machine.arithmetic import exp, log
from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import inlined, kernel, subroutine
from ensembles.machine.lanes import (
    Lanes,
    every,
    full,
    interleave,
    load,
    maximum,
    minimum,
    store,
    sum_of,
    where,
)

SQUARED, PINBALL, HUBER, POISSON, GAMMA, LOGISTIC, EXPONENTIAL, SOFTMAX, GIVEN = range(9)
ROWS = 8  # two registers at once, so that one works while the other waits
PAIRS = 2 * ROWS

Derivatives = tuple[Lanes, Lanes, Lanes]


@inlined
def _without_exponentials(
    loss: int, targets: Lanes, scores: Lanes, parameter: float
) -> Derivatives:
    errors, ones = scores - targets, full(1.0, ROWS)
    if loss == PINBALL:
        # An exact hit pulls neither way, or a target's many zeros would look like its large values.
        slopes = where(errors > 0.0, 1 - parameter, where(errors < 0.0, -parameter, 0.0))
        return slopes * errors, slopes, ones
    slopes = minimum(maximum(errors, -parameter), parameter) if loss == HUBER else errors
    return slopes * (errors - slopes * 0.5), slopes, ones


@inlined
def _with_exponentials(loss: int, targets: Lanes, scores: Lanes) -> Derivatives:
    signs = 1.0 - targets * 2.0  # for classes, the direction in which a score is wrong
    if loss == LOGISTIC:
        errors = signs * scores
        odds = exp(minimum(errors, 0.0 - errors))
        likelier = 1.0 / (odds + 1.0)
        missed = where(errors > 0.0, likelier, odds * likelier)
        return maximum(errors, 0.0) - log(likelier), signs * missed, odds * likelier * likelier
    if loss != EXPONENTIAL:
        signs = full(1.0 if loss == POISSON else -1.0, ROWS)
    growth = exp(scores * signs)
    if loss == EXPONENTIAL:
        return growth, signs * growth, growth
    if loss == POISSON:
        return growth - targets * scores, growth - targets, growth
    return scores + targets * growth, 1.0 - targets * growth, targets * growth


@inlined
def _softmax(rows: Rows, row: int, targets: Lanes) -> Lanes:
    """Write every class's derivatives, and return the loss."""
    scores, derivatives, classes = rows.scores, rows.derivatives, len(rows.scores)
    largest, total, own = load(scores[0], row, ROWS), full(0.0, ROWS), full(0.0, ROWS)
    for output in range(1, classes):
        largest = maximum(largest, load(scores[output], row, ROWS))
    for output in range(classes):
        excess = load(scores[output], row, ROWS) - largest
        growth = exp(excess)
        store(derivatives[output], 2 * row, growth)
        total, own = total + growth, where(targets == float(output), excess, own)
    share = 1.0 / total
    for output in range(classes):
        probability = load(derivatives[output], 2 * row, ROWS) * share
        # Friedman's factor: all classes step at once, and the scores have one freedom too many.
        hessian = probability * (1.0 - probability) * (classes / (classes - 1))
        gradient = probability - where(targets == float(output), 1.0, 0.0)
        store(derivatives[output], 2 * row, interleave(gradient, hessian))
    return log(total) - own


@subroutine
def derive_block(rows: Rows, loss: int, parameter: float, block: int) -> None:
    """Compute one block's weighted derivatives, and the sums that the next tree needs of them."""
    targets, weights, roles = rows.targets, rows.weights, rows.roles
    scores, derivatives = rows.scores[0], rows.derivatives[0]
    in_bag = out_of_bag = validation = full(0.0, ROWS)
    row_count = 0 if loss == GIVEN else BLOCK_ROWS  # a user's derivatives are already in place
    for row in range(block * BLOCK_ROWS, block * BLOCK_ROWS + row_count, ROWS):
        target, score = load(targets, row, ROWS), load(scores, row, ROWS)
        if loss == SOFTMAX:
            losses = _softmax(rows, row, target)
        else:
            if loss <= HUBER:
                losses, gradient, hessian = _without_exponentials(loss, target, score, parameter)
            else:
                losses, gradient, hessian = _with_exponentials(loss, target, score)
            store(derivatives, 2 * row, interleave(gradient, hessian))
        losses, role = losses * load(weights, row, ROWS), load(roles, row, ROWS)
        in_bag = in_bag + where(role == IN_BAG, losses, 0.0)
        out_of_bag = out_of_bag + where(role == OUT_OF_BAG, losses, 0.0)
        validation = validation + where(role == VALIDATION, losses, 0.0)
    totals = rows.block_losses[block]
    totals[IN_BAG], totals[OUT_OF_BAG] = sum_of(in_bag), sum_of(out_of_bag)
    totals[VALIDATION] = sum_of(validation)
    for output in range(len(rows.scores)):
        _weigh_block(rows, output, block)


@subroutine
def _weigh_block(rows: Rows, output: int, block: int) -> None:
    derivatives, weights, roles = rows.derivatives[output], rows.weights, rows.roles
    squares = sums = full(0.0, PAIRS)
    for row in range(block * BLOCK_ROWS, (block + 1) * BLOCK_ROWS, ROWS):
        weight = where(load(roles, row, ROWS) == VALIDATION, 0.0, load(weights, row, ROWS))
        pairs = load(derivatives, 2 * row, PAIRS) * interleave(weight, weight)
        store(derivatives, 2 * row, pairs)
        squares, sums = squares + pairs * pairs, sums + pairs
    moments = rows.block_moments[output, block]
    moments[0], moments[1] = sum_of(every(squares, 0, 2)), sum_of(every(sums, 1, 2))


@kernel
def derive_all(rows: Rows, loss: int, parameter: float) -> None:
    for block in range(len(rows.block_losses)):
        derive_block(borrow(rows), loss, parameter, block)

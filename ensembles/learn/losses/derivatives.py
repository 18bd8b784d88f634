"""Run a loss's formula over the rows.

Kernels hold every formula and choose one by its number, so that a change of loss compiles nothing.
"""

from ensembles.learn.common.rows import BLOCK_ROWS, IN_BAG, OUT_OF_BAG, VALIDATION, Rows
from ensembles.learn.losses.classification import softmax
from ensembles.learn.losses.loss import ROWS, Loss
from ensembles.learn.losses.names import FOR_CLASSES, FOR_NUMBERS
from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import kernel, subroutine, switch
from ensembles.machine.lanes import every, full, interleave, load, store, sum_of, where

PAIRS = 2 * ROWS
IN_PLACE = -1  # stands for no formula: Python has written the derivatives and the losses

_NAMED = (FOR_NUMBERS | FOR_CLASSES).values()
_FORMULAS = list(dict.fromkeys(loss.formula for loss in _NAMED if loss.formula))
_formula = switch(_FORMULAS)


def formula_number(loss: Loss) -> int:
    return _FORMULAS.index(loss.formula) if loss.formula else IN_PLACE


@subroutine
def derive_block(rows: Rows, formula: int, parameter: float, block: int) -> None:
    """Compute one block's weighted derivatives, and the sums that the next tree needs of them."""
    targets, weights, roles = rows.targets, rows.weights, rows.roles
    scores, derivatives, outputs = rows.scores[0], rows.derivatives[0], len(rows.scores)
    in_bag = out_of_bag = validation = full(0.0, ROWS)
    row_count = 0 if formula == IN_PLACE else BLOCK_ROWS
    for row in range(block * BLOCK_ROWS, block * BLOCK_ROWS + row_count, ROWS):
        target, score = load(targets, row, ROWS), load(scores, row, ROWS)
        if outputs > 1:
            losses = softmax(rows, row, target)
        else:
            losses, gradient, hessian = _formula(formula, target, score, parameter)
            store(derivatives, 2 * row, interleave(gradient, hessian))
        losses, role = losses * load(weights, row, ROWS), load(roles, row, ROWS)
        in_bag = in_bag + where(role == IN_BAG, losses, 0.0)
        out_of_bag = out_of_bag + where(role == OUT_OF_BAG, losses, 0.0)
        validation = validation + where(role == VALIDATION, losses, 0.0)
    if row_count:
        totals = rows.block_losses[block]
        totals[IN_BAG], totals[OUT_OF_BAG] = sum_of(in_bag), sum_of(out_of_bag)
        totals[VALIDATION] = sum_of(validation)
    for output in range(outputs):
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
def derive_all(rows: Rows, formula: int, parameter: float) -> None:
    for block in range(len(rows.block_losses)):
        derive_block(borrow(rows), formula, parameter, block)

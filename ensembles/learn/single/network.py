"""A neural network for each fold, trained in step until their pooled loss stops falling."""

import math
import time
from collections.abc import Callable
from functools import partial
from itertools import batched

import numpy as np

from ensembles.learn.single.features import Style, embed
from ensembles.learn.single.perceptron import Perceptrons, Weights
from ensembles.learn.single.study import Study, Tuned
from ensembles.machine.compiling import Array
from ensembles.machine.threads import in_parallel
from ensembles.model.layers.additive import Additive
from ensembles.model.layers.chain import Chain
from ensembles.model.layers.dense import Dense

STYLE = Style(indicators=48, room=160, waves=6, wave_size=0.5)
LEAST_WIDTH, MOST_WIDTH, DEPTH = 16, 80, 3
EPOCHS, FEWEST_STEPS, MOST_STEPS = 40, 300, 2_000
FIRST_STEPS, PATIENCE = 8, 3
LEAST_GAIN = 1e-3  # as a share of the loss
NEGLIGIBLE_FOR_CLASSES, NEGLIGIBLE_FOR_NUMBERS = 5e-4, 2e-5  # a lesser gain, in the loss's units
TRIAL_SHARE = 0.25  # of the most steps, after which it must show promise
SMALL_ROWS, TINY_ROWS = 1_000, 250  # up to which folds train in two groups, and in one


def tune_network(study: Study, keeps_folds: bool = False) -> Tuned:
    """The model is the mean of the folds' networks, or else one that is trained on all rows."""
    first, rows = embed(study.table, study.is_categorical, STYLE, study.seed), len(study.table)
    inputs = first.apply(study.table).astype(np.float32)
    unit = math.sqrt(inputs.var(axis=0).mean()) or 1.0
    first, inputs = first._replace(values=first.values / unit), inputs / unit
    batch = int(np.clip(rows // 10, 32, 256 if rows < 20_000 else 512))
    width = np.clip(3 * math.sqrt(rows) + study.classes, LEAST_WIDTH, MOST_WIDTH)
    hidden = [8 * round(width * study.effort**0.5 / 8)] * DEPTH
    new = partial(Perceptrons, study, inputs, hidden=hidden, batch=batch)
    size = len(study.folds) if rows <= TINY_ROWS else 3 if rows <= SMALL_ROWS else 1
    groups = [*batched(study.folds, size, strict=False)]
    learned = [[np.flatnonzero(~fold.is_held) for fold in folds] for folds in groups]
    networks = [new(own, seed=at) for at, own in enumerate(learned)]
    most = np.clip(EPOCHS * len(learned[0][0]) // batch, FEWEST_STEPS, MOST_STEPS) * study.effort

    def advance(steps: int) -> tuple[list[Weights], Array]:
        def train(at: int) -> tuple[Weights, Array]:
            weights, folds = networks[at].train(steps), enumerate(groups[at])
            return weights, np.hstack(
                [weights.forward(inputs[it.judges].T, own)[-1] for own, it in folds]
            )

        weights, scores = zip(
            *in_parallel(train, len(groups), study.n_jobs, study.seconds_per_pass), strict=True
        )
        return list(weights), np.hstack(scores, dtype=float)

    steps, weights, held_out = _best_stage(study, advance, most, 1.0 if keeps_folds else 0.6)

    def finish() -> Chain:
        if keeps_folds:
            return _chain(first, weights)
        return _chain(first, [new([np.arange(rows)], seed=len(groups)).train(steps)])

    return Tuned(held_out, finish if study.shows_promise(held_out) else None)


def _best_stage(
    study: Study,
    advance: Callable[[int], tuple[list[Weights], Array]],
    most: int,
    time_share: float,
) -> tuple[int, list[Weights], Array]:
    """Return the best number of steps, and the weights and held-out scores after them."""
    deadline = time.perf_counter() + time_share * study.seconds_left
    negligible = NEGLIGIBLE_FOR_CLASSES if study.classes else NEGLIGIBLE_FOR_NUMBERS
    least, setbacks, done, steps = math.inf, 0, 0, FIRST_STEPS if deadline == math.inf else 1
    while steps > 0 and setbacks < PATIENCE:
        start = time.perf_counter()
        weights, held_out = advance(steps)
        loss, done = study.loss(held_out), done + steps
        setbacks = 0 if loss < (1 - LEAST_GAIN) * least - negligible else setbacks + 1
        if loss < least:
            least, best = loss, (done, weights, held_out)
        if done > TRIAL_SHARE * most and not study.shows_promise(best[2]):
            break
        affordable = steps * (deadline - (now := time.perf_counter())) / (now - start + 1e-9)
        steps = int(max(0, min(max(FIRST_STEPS, done // 5), most - done, affordable)))
    return best


def _chain(first: Additive, groups: list[Weights]) -> Chain:
    """Lay the networks side by side, between a shared input and their mean output."""
    depths = range(DEPTH + 1)
    matrices = [np.vstack([it.matrices[at].mT for it in groups], dtype=float) for at in depths]
    biases = [np.vstack([it.biases[at][..., 0] for it in groups], dtype=float) for at in depths]
    scales = np.exp(np.vstack([it.log_scales for it in groups]))
    matrices[0] = np.hstack([*matrices[0] * scales])[None]
    matrices[-1] = np.vstack([*matrices[-1] / len(scales)])[None]
    matrices = [matrix.copy("C") for matrix in matrices]
    hidden = [Dense(matrices[at], biases[at].ravel(), 0.0) for at in range(DEPTH)]
    return Chain([first, *hidden, Dense(matrices[-1], biases[-1].mean(axis=0), -math.inf)])

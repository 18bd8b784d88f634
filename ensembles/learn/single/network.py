"""A neural network for each fold, trained in step until their pooled loss stops falling."""

import math
import time
from functools import partial

import numpy as np

from ensembles.learn.single.features import Style, embed
from ensembles.learn.single.perceptron import Perceptron, Weights
from ensembles.learn.single.study import Study, Tuned
from ensembles.machine.compiling import Array
from ensembles.model.layers.additive import Additive
from ensembles.model.layers.chain import Chain
from ensembles.model.layers.dense import Dense

STYLE = Style(most_levels=48, room=160, waves=6, wave_size=0.5)
WIDTH, DEPTH = 80, 3
EPOCHS, FEWEST_STEPS, MOST_STEPS = 40, 300, 2_000
FIRST_STEPS, PATIENCE, LEAST_GAIN = 8, 3, 1e-3
TRIAL_SHARE = 0.25  # of the most steps, after which it must show promise


def tune_network(study: Study, keeps_folds: bool = False) -> Tuned:
    """The model is the mean of the folds' networks, or else one that is trained on all rows."""
    first, rows = embed(study.table, study.is_categorical, STYLE, study.seed), len(study.table)
    inputs = first.apply(study.table).astype(np.float32)
    unit = math.sqrt(inputs.var(axis=0).mean()) or 1.0
    first, inputs = first._replace(values=first.values / unit), inputs / unit
    batch = int(np.clip(rows // 10, 32, 256 if rows < 20_000 else 512))
    hidden = [round(WIDTH * study.effort**0.5)] * DEPTH
    new = partial(Perceptron, study, inputs, hidden=hidden, batch=batch)
    networks = [new(np.flatnonzero(~it.is_held), seed=at) for at, it in enumerate(study.folds)]
    most = np.clip(EPOCHS * len(networks[0].rows) // batch, FEWEST_STEPS, MOST_STEPS) * study.effort
    steps, weights, held_out = _train_in_step(study, networks, most, 1.0 if keeps_folds else 0.6)

    def finish() -> Chain:
        if keeps_folds:
            return _chain(first, weights)
        return _chain(first, [new(np.arange(rows), seed=len(networks)).train(steps)])

    return Tuned(held_out, finish if study.shows_promise(held_out) else None)


def _train_in_step(
    study: Study, networks: list[Perceptron], most: int, time_share: float
) -> tuple[int, list[Weights], Array]:
    """Return the best number of steps, and the weights and held-out scores after them."""
    deadline = time.perf_counter() + time_share * study.seconds_left
    least, setbacks, done, steps = math.inf, 0, 0, FIRST_STEPS if deadline == math.inf else 1

    def advance(at: int) -> tuple[Weights, Array]:
        weights = networks[at].train(steps)
        return weights, weights.forward(networks[at].inputs[study.folds[at].judges].T)[-1]

    while steps > 0 and setbacks < PATIENCE:
        start = time.perf_counter()
        weights, scores = zip(*study.each_fold(advance), strict=True)
        loss, done = study.loss(held_out := np.hstack(scores, dtype=float)), done + steps
        setbacks = 0 if loss < (1 - LEAST_GAIN) * least else setbacks + 1
        if loss < least:
            least, best = loss, (done, list(weights), held_out)
        if done > TRIAL_SHARE * most and not study.shows_promise(best[2]):
            break
        affordable = steps * (deadline - (now := time.perf_counter())) / (now - start + 1e-9)
        steps = int(min(max(FIRST_STEPS, done // 5), most - done, affordable))
    return best


def _chain(first: Additive, networks: list[Weights]) -> Chain:
    """Lay the networks side by side, between a shared input and their mean output."""
    matrices = [
        np.array([it.matrices[at].T for it in networks], float, order="C")
        for at in range(DEPTH + 1)
    ]
    biases = [np.array([it.biases[at][:, 0] for it in networks], float) for at in range(DEPTH + 1)]
    matrices[0] = np.hstack(matrices[0] * np.exp([it.log_scales for it in networks]))[None]
    hidden = [Dense(matrices[at], biases[at].ravel(), 0.0) for at in range(DEPTH)]
    last = Dense(
        np.vstack([*matrices[-1]])[None] / len(networks), biases[-1].mean(axis=0), -math.inf
    )
    return Chain([first, *hidden, last])

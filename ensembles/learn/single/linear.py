"""Ridge and logistic regression on features, with the penalty chosen on the folds.

All folds are solved together, as rows of one matrix, from the heaviest penalty down.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from ensembles.learn.single.features import MOST_LEVELS, Style, learn_features
from ensembles.learn.single.study import Study, Tuned
from ensembles.machine.compiling import Array
from ensembles.model.layers.chain import Chain

LINES = Style(indicators=MOST_LEVELS, room=0, is_straight=True, reach=1_000.0)
SPLINES = Style(indicators=MOST_LEVELS, room=600, waves=8, wave_size=1.5, decay=1.3)
MOST_ROTATED, COMMON_SHARE = 1_200, 0.02
PENALTY_STEP, PENALTIES = 4.0, 18
LEAST_GAIN, CLEAR_LOSS = 3e-4, 0.01  # as shares of the least loss so far
INTERCEPT_PENALTY = 1e-3  # keeps the score of a class that a fold lacks finite
SOLVER = {"maxfun": 60, "maxcor": 5, "ftol": 1e-4}
ROUNDING = 1e-10  # as a share of the strongest direction's size
MAGNIFIED = 1e3  # The solver's tolerance is relative only for a loss above 1.


class Design:
    """Features, centred and rotated until they are uncorrelated, which makes the solver quick.

    A rotation does not change a ridge penalty. Rare levels hardly overlap, so they stay sparse.
    Coefficients are for the intercept, then the rotated features, then the rare ones.
    """

    def __init__(self, features: sparse.csr_array, weights: Array) -> None:
        rows, count = features.shape
        self.is_common = np.bincount(features.indices, minlength=count) > COMMON_SHARE * rows
        block = features[:, self.is_common].toarray()
        self.means = weights @ block / rows
        block -= self.means
        self.rotation = _rotation(block, weights)
        self.block = np.vstack([np.ones(rows), (block @ self.rotation).T], dtype=np.float32)
        self.rare = features[:, ~self.is_common].astype(np.float32)
        self.squares = np.r_[self.block**2 @ weights, weights @ self.rare.power(2)]

    def scores(self, coefficients: Array) -> Array:
        common, rare = np.split(coefficients.astype(np.float32), [len(self.block)], axis=1)
        return common @ self.block + (self.rare @ rare.T).T if rare.size else common @ self.block

    def slopes(self, gradients: Array) -> Array:
        return np.hstack([gradients @ self.block.T, gradients @ self.rare])

    def unrotated(self, coefficients: Array) -> tuple[Array, Array]:
        """Return the features' own coefficients, as [feature, score], and the intercepts."""
        [intercepts], common, rare = np.split(coefficients.T, [1, len(self.block)])
        plain = np.empty((len(self.is_common), len(intercepts)))
        plain[self.is_common], plain[~self.is_common] = self.rotation @ common, rare
        return plain, intercepts - self.means @ plain[self.is_common]


def _rotation(block: Array, weights: Array) -> Array | sparse.dia_array:
    rows, count = block.shape
    if min(rows, count) > MOST_ROTATED:
        return sparse.eye_array(count)
    scaled = block * np.sqrt(weights)[:, None]
    if count <= rows:
        return np.linalg.eigh(scaled.T @ scaled)[1]
    # With few rows, the coefficients lie in their span.
    sizes, vectors = np.linalg.eigh(scaled @ scaled.T)
    is_real = sizes > ROUNDING * sizes[-1]
    return scaled.T @ (vectors[:, is_real] / np.sqrt(sizes[is_real]))


def _solve(study: Study, design: Design, weights: Array, penalty: float, start: Array) -> Array:
    """`weights` are [fold, row], and coefficients are [score and fold, feature]."""
    goals, shape = study.goals[:, None].astype(np.float32), (study.scores, *weights.shape)
    fitted = study.predictions(design.scores(start).reshape(shape))
    curvature = max(float(np.mean(fitted * (1 - fitted))), 1e-3) if study.classes else 1.0
    penalties = np.r_[INTERCEPT_PENALTY, np.full(start.shape[1] - 1, penalty)]
    # In these units the loss is about as steep in every direction.
    units = (curvature * design.squares + penalties) ** -0.5

    def objective(steps: Array) -> tuple[float, Array]:
        coefficients = start + units * steps.reshape(start.shape)
        losses, gradients = study.derive(design.scores(coefficients).reshape(shape), goals)
        pulls = penalties * coefficients
        total = np.sum(losses * weights, dtype=float) + np.vdot(pulls, coefficients) / 2
        slopes = design.slopes((gradients * weights).reshape(len(start), -1)) + pulls
        return MAGNIFIED * total, MAGNIFIED * (units * slopes).ravel()

    def heed_clock(_: Array) -> None:
        if study.seconds_left < 0:
            raise StopIteration

    best = minimize(
        objective,
        np.zeros(start.size),
        jac=True,
        method="L-BFGS-B",
        options=SOLVER,
        callback=heed_clock,
    )
    return start + units * best.x.reshape(start.shape)


def _has_passed_best(losses: list[float], holds_back: bool) -> bool:
    """While the penalty `holds_back` some direction, a flat loss may yet fall."""
    if len(losses) < 4:
        return False
    is_flat = min(losses[-2:]) > (1 - LEAST_GAIN) * min(losses[:-2])
    return (is_flat and not holds_back) or losses[-1] > (1 + CLEAR_LOSS) * min(losses)


def tune_linear(study: Study, style: Style = LINES) -> Tuned:
    features = learn_features(study.table, study.is_categorical, style)
    design, count = Design(features.of(study.table), study.weights), len(study.folds)
    weights = np.array([study.weights * ~fold.is_held for fold in study.folds], np.float32)
    own_folds = np.repeat(np.arange(count), [len(fold.judges) for fold in study.folds])
    coefficients = np.zeros((study.scores * count, len(design.squares)))
    coefficients[:, 0] = study.constant.repeat(count)
    losses: list[float] = []
    heaviest = design.squares.max() * (0.4 if study.classes else 4.0)
    weakest = design.squares[design.squares > ROUNDING * design.squares.max()].min()
    for penalty in heaviest / PENALTY_STEP ** np.arange(PENALTIES):
        coefficients = _solve(study, design, weights, penalty, coefficients)
        scores = design.scores(coefficients).reshape(study.scores, count, -1)
        losses.append(study.loss(held_out := scores[:, own_folds, study.judges].astype(float)))
        if losses[-1] == min(losses):
            best = penalty, coefficients.reshape(study.scores, count, -1).mean(axis=1), held_out
        if study.seconds_left < 0 or _has_passed_best(losses, penalty > weakest):
            break

    def finish() -> Chain:
        final = _solve(study, design, study.weights[None].astype(np.float32), *best[:2])
        return Chain([features.layer(*design.unrotated(final))])

    return Tuned(best[2], finish)


def tune_splines(study: Study) -> Tuned:
    return tune_linear(study, SPLINES)

"""Layers and solvers against slow and obvious twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from ensembles.learn.single.features import Style, learn_features
from ensembles.learn.single.perceptron import Perceptrons
from ensembles.learn.single.ridge import gradient_moments, likeness, solve
from ensembles.learn.single.study import Study
from ensembles.model.layers.distances import Kernel, Nearest

GENERATOR = np.random.default_rng(0)
POINTS, ROWS = GENERATOR.normal(size=(2, 40, 3))
TARGETS = GENERATOR.normal(size=(40, 2))


def test_a_layer_of_features_predicts_as_the_features_do():
    table = np.column_stack([POINTS, np.arange(40) % 7])
    table[::9, 1], table[3, 2] = np.nan, np.inf
    features = learn_features(table, np.arange(4) == 3, Style(indicators=3, room=50, waves=4))
    weights = np.random.default_rng(1).normal(size=(features.curves.shape[1], 2))
    later = np.vstack([table, 5 * table[:5], np.full((1, 4), np.nan)])
    layer = features.layer(weights, 2.0)
    assert_allclose(layer.apply(later), features.of(later) @ weights + 2, atol=1e-12)
    assert_allclose(np.mean([*map(layer.parts, table)], axis=0), 0, atol=1e-12)


@pytest.mark.parametrize("power", [1.0, 1.5, 2.0])
def test_the_kernel_and_its_gradients(power):
    layer = Kernel(POINTS.T.copy(), TARGETS.T.copy(), power)
    expected = np.exp(-(cdist(ROWS, POINTS) ** power))
    assert_allclose(likeness(ROWS, POINTS, power), expected, atol=1e-12)
    assert_allclose(layer.apply(ROWS), expected @ TARGETS, atol=1e-10)
    steps = 1e-5 * np.eye(3)
    slopes = np.array([layer.apply(POINTS + it) - layer.apply(POINTS - it) for it in steps]) / 2e-5
    moments = np.einsum("irk,jrk->ij", slopes, slopes)
    assert_allclose(power**2 * gradient_moments(POINTS, TARGETS, power), moments, rtol=1e-4)


def test_a_singular_system_gets_a_larger_ridge():
    gram = POINTS @ POINTS.T
    assert_allclose(solve(gram, 0.5, TARGETS), np.linalg.solve(gram + 0.5 * np.eye(40), TARGETS))
    assert solve(np.ones((40, 40), np.float32), 1e-12, TARGETS).any()


def test_nearest_neighbours():
    nearest = np.argsort(cdist(ROWS, POINTS), axis=1)[:, :5]
    layer = Nearest(POINTS.T.copy(), TARGETS, np.ones(40), 5, 0.0)
    assert_allclose(layer.apply(ROWS), TARGETS[nearest].mean(axis=1))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_backpropagation_gives_the_losss_gradient(classes):
    rows, targets = np.arange(40), np.arange(40) % classes if classes else TARGETS[:, 0]
    study = Study(POINTS, np.zeros(3, bool), targets, np.linspace(0.5, 1.5, 40), classes, [], 0, 1)
    networks = Perceptrons(study, POINTS.astype(np.float32), [rows], [8, 8], 40, 0)
    networks.train(20)
    networks._backpropagate(rows[None])
    flat, slopes = networks.now.flat[0], []

    def loss():
        return study.weights @ study.derive(networks.now.forward(POINTS.T, 0)[-1], study.goals)[0]

    for at, value in enumerate(flat.copy()):
        before = loss()
        flat[at] = moved = value + np.float32(1e-4)
        slopes.append((loss() - before) / (moved - value))
        flat[at] = value
    assert_allclose(networks.gradient.flat[0], slopes, atol=0.05, rtol=0.02)

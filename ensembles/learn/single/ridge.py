"""Kernel ridge regression in single precision, on points that a metric has already placed."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import cho_solve

from ensembles.machine.compiling import Array

TOUCHING = 1e-5  # a lesser squared distance is rounding
MOST_DIRECTIONS = 8  # among the classes, whose gradients shape the metric
BLOCK_ROWS = 2_000


def squared_distances(first: Array, second: Array) -> Array:
    squares = first @ (-2 * second.T)
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    if first is second:
        np.fill_diagonal(squares, 0)
    return np.abs(squares, out=squares)


def _raised(squares: Array, power: float) -> Array:
    """Distances to the power 1, 1.5 or 2, in place. Roots are far quicker than `np.power`."""
    if power < 2:
        np.sqrt(squares, out=squares)
    if power == 1.5:
        squares *= np.sqrt(squares)
    return squares


def likeness(first: Array, second: Array, power: float) -> Array:
    exponents = _raised(squared_distances(first, second), power)
    return np.exp(np.negative(exponents, out=exponents), out=exponents)


@cache
def _cholesky(precision: str) -> Any:
    """SciPy's own wrapper holds the GIL, so folds would wait on each other. `ctypes` does not."""
    address = get_cython_function_address("scipy.linalg.cython_lapack", f"{precision}potrf")
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)


def solve(gram: Array, ridge: Array | float, goals: Array) -> Array:
    """Solve `(gram + ridge) x = goals`, with a larger ridge if rounding leaves it singular."""
    size, failure = ctypes.byref(ctypes.c_int(len(gram))), ctypes.c_int(1)
    factorise = _cholesky("s" if gram.dtype == np.float32 else "d")
    for growth in 10.0 ** np.arange(20):
        factor = gram.copy("C")
        factor.flat[:: len(gram) + 1] += ridge * growth
        factorise(b"L", size, factor.ctypes.data, size, ctypes.byref(failure))
        if not failure.value:
            return cho_solve((factor.T, True), goals.astype(gram.dtype), check_finite=False)
    return np.zeros_like(goals)


def solve_on_landmarks(
    points: Array, landmarks: Array, power: float, penalty: float, goals: Array, weights: Array
) -> Array:
    """Nyström's method: every point is learned, but only the landmarks get a coefficient."""
    gram = penalty * likeness(landmarks, landmarks, power).astype(float)
    sums = np.zeros((len(landmarks), goals.shape[1]))
    for first in range(0, len(points), BLOCK_ROWS):
        rows = slice(first, first + BLOCK_ROWS)
        roots = np.sqrt(weights[rows, None])
        block = likeness(points[rows], landmarks, power) * roots
        gram += block.T @ block
        sums += block.T @ (goals[rows] * roots)
    return solve(gram, 1e-5 * penalty + 1e-12 * np.trace(gram), sums)


def gradient_moments(points: Array, coefficients: Array, power: float) -> Array:
    """Sum the outer products of the fitted function's gradients at the points, up to a factor."""
    squares = squared_distances(points, points)
    exponents = _raised(squares.copy(), power)
    pulls = np.exp(-exponents) * exponents / np.where(squares < TOUCHING, np.inf, squares)
    directions = np.linalg.eigh(coefficients.T @ coefficients)[1][:, -MOST_DIRECTIONS:]
    moments = np.zeros((points.shape[1],) * 2)
    for own in (coefficients @ directions).T:
        gradients = pulls @ (own[:, None] * points) - (pulls @ own)[:, None] * points
        moments += gradients.T @ gradients
    return moments

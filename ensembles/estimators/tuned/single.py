"""Single models that tune themselves. They take their parameters from `SelfTuning`."""

from ensembles.estimators.tuned.tuning import SelfTuningClassifier, SelfTuningRegressor
from ensembles.learn.auto.blending import Learner
from ensembles.learn.single.kernel import tune_kernel
from ensembles.learn.single.linear import tune_linear, tune_splines
from ensembles.learn.single.neighbours import tune_neighbours
from ensembles.learn.single.network import tune_network

LINEAR = Learner("linear", tune_linear)
SPLINES = Learner("splines", tune_splines)
NEIGHBOURS = Learner("nearest neighbours", tune_neighbours)
KERNEL = Learner("kernel machine", tune_kernel)
NETWORK = Learner("neural network", tune_network)


class LinearClassifier(SelfTuningClassifier):
    """Logistic regression with a tuned penalty."""

    _learners = (LINEAR,)


class LinearRegressor(SelfTuningRegressor):
    """Ridge regression with a tuned penalty."""

    _learners = (LINEAR,)


class SplineClassifier(SelfTuningClassifier):
    """Logistic regression on a smooth curve of each column, with no interactions."""

    _learners = (SPLINES,)


class SplineRegressor(SelfTuningRegressor):
    """A sum of one smooth curve for each column, with no interactions."""

    _learners = (SPLINES,)


class NeighborsClassifier(SelfTuningClassifier):
    """A calibrated vote of the nearest training rows, in a metric that it learns."""

    _learners = (NEIGHBOURS,)


class NeighborsRegressor(SelfTuningRegressor):
    """A weighted mean of the nearest training rows, in a metric that it learns."""

    _learners = (NEIGHBOURS,)


class KernelClassifier(SelfTuningClassifier):
    """A calibrated kernel machine, which learns its metric and the shape of its kernel."""

    _learners = (KERNEL,)


class KernelRegressor(SelfTuningRegressor):
    """Kernel ridge regression, which learns its metric and the shape of its kernel."""

    _learners = (KERNEL,)


class NetworkClassifier(SelfTuningClassifier):
    """One neural network for classes, trained for as long as held-out rows improve."""

    _learners = (NETWORK,)


class NetworkRegressor(SelfTuningRegressor):
    """One neural network for numbers, trained for as long as held-out rows improve."""

    _learners = (NETWORK,)

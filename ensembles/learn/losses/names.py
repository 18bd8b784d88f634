"""The losses that have names. Estimators accept these, and kernels compile their formulas."""

from ensembles.learn.losses import classification, regression, robust
from ensembles.learn.losses.loss import Loss

FOR_NUMBERS: dict[str, type[Loss]] = {
    "squared_error": regression.Squared,
    "absolute_error": robust.Absolute,
    "huber": robust.Huber,
    "quantile": robust.Quantile,
    "poisson": regression.Poisson,
    "gamma": regression.Gamma,
}
FOR_CLASSES: dict[str, type[Loss]] = {
    "log_loss": classification.LogLoss,
    "exponential": classification.Exponential,
}

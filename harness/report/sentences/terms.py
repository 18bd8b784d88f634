"""The models and the measures of error, for a reader who has met neither."""

KINDS = {
    "constant": "a fixed guess that ignores every column",
    "linear": "a weighted sum of the columns",
    "splines": "a sum of one smooth curve for each column",
    "nearest neighbours": "which looks up the most similar rows that it has seen",
    "kernel machine": "a smooth model that weighs known rows by their likeness to a new one",
    "neural network": "a single model of a few layers",
    "pruned tree": "one decision tree, or a flow chart of questions",
    "readable tree": "a flow chart of a few questions",
    "full tree": "one large decision tree, or a flow chart of questions",
    "AutoEnsemble": "a blend of many decision trees with models of other kinds",
    "stacking": "a blend of many decision trees with a linear model",
}
TREES = "a combination of many decision trees"
MEASURES = {
    "brier": "The Brier score is the mean squared gap between a stated chance and what happened.",
    "log_loss": "Log loss grows as a model gives less chance to what really happened.",
    "accuracy": "The error rate is the share of rows that get the wrong class.",
    "auc": "The shortfall in AUC is how often a row of another class outranks a row of the class.",
    "average_precision": "The shortfall in average precision is the share of flags that are wrong, "
    "averaged over thresholds.",
    "rmse": "RMSE is the root of the mean squared miss, so large misses count most.",
    "mae": "The mean absolute error is the average size of a miss.",
}
SHORTFALL = "The shortfall is how far the score falls below that of perfect predictions."
ENSEMBLE = "An ensemble is several models whose predictions are combined."
INTERVAL = "A 95% interval is the range in which the true figure very probably lies."


def kind_of(model: str) -> str:
    return KINDS.get(model, TREES)


def measure(metric: str) -> str:
    return MEASURES.get(metric, SHORTFALL)

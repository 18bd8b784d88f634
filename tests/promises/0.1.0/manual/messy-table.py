# The code cells of docs/notebooks/messy-table.py, in order.
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.metrics import log_loss

from ensembles import (
    DecisionTreeClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    export_text,
)
from harness.data import TABLES

X = TABLES["flights_delay"].read().sample(40_000, random_state=0)
y = X.pop("target")

for name, column in X.select_dtypes("category").items():
    print(f"{name}: {column.nunique()} levels")
for name, share in X.isna().mean().nlargest(3).items():
    print(f"{name}: {share:.0%} missing")

train, valid, test = X.month <= 8, X.month.between(9, 10), X.month >= 11


def loss(model: BaseEstimator, rows: pd.Series) -> float:
    return log_loss(y[rows], model.predict_proba(X[rows]))


constant = DummyClassifier().fit(X[train], y[train])
print(f"No model: {loss(constant, test):.3f}")

small = DecisionTreeClassifier(max_leaf_nodes=5, random_state=0).fit(X[train], y[train])

assert loss(small, test) < loss(constant, test)
assert X.columns[small.tree_.feature[0]] == "sched_dep_minute"
print(export_text(small, show_weights=True))
print(f"Five leaves: {loss(small, test):.3f}")

trees = [
    DecisionTreeClassifier(min_samples_leaf=rows, random_state=0).fit(X[train], y[train])
    for rows in (100, 300, 1000, 3000)
]
tuned = min(trees, key=lambda tree: loss(tree, valid))
print(f"Leaves of {tuned.min_samples_leaf} rows or more: {loss(tuned, test):.3f}")

forest = RandomForestClassifier(min_samples_leaf=10, random_state=0).fit(X[train], y[train])

assert loss(forest, test) < loss(tuned, test)
print(f"Forest: {loss(forest, test):.3f}")

stopped = GradientBoostingClassifier(n_estimators=500, n_iter_no_change=20, random_state=0)
stopped.fit(X[train], y[train], X_val=X[valid], y_val=y[valid])
unstopped = GradientBoostingClassifier(n_estimators=500, random_state=0).fit(X[train], y[train])

assert loss(stopped, test) < loss(tuned, test) < loss(unstopped, test)
print(f"Stopped at {stopped.n_estimators_} rounds: {loss(stopped, test):.3f}")
print(f"All 500 rounds: {loss(unstopped, test):.3f}")

models = {"Five leaves": small, "Tuned tree": tuned, "Forest": forest, "Boosting": stopped}
gains = {name: 1 - loss(model, test) / loss(constant, test) for name, model in models.items()}

assert gains["Five leaves"] > max(gains.values()) / 2
assert abs(gains["Forest"] - gains["Boosting"]) < 0.01
for name, gain in gains.items():
    print(f"{name:12}{gain:6.1%}")


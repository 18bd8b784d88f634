# The samples of docs/learn/bagging.md, in order.
import numpy as np
from sklearn.datasets import make_friedman1

from ensembles import DecisionTreeRegressor

X, y = make_friedman1(300, noise=1, random_state=0)
X_new, y_new = make_friedman1(1_000, noise=1, random_state=1)

samples = np.random.default_rng(0).integers(len(y), size=(50, len(y)))
trees = [DecisionTreeRegressor(random_state=0).fit(X[rows], y[rows]) for rows in samples]
each = np.array([tree.predict(X_new) for tree in trees])
bagged = each.mean(axis=0)

assert np.mean((bagged - y_new) ** 2) < 0.6 * np.mean((each - y_new) ** 2)

unseen = np.array([~np.isin(np.arange(len(y)), rows) for rows in samples])
fitted = np.array([tree.predict(X) for tree in trees])
out_of_bag = fitted.mean(axis=0, where=unseen)

assert 0.7 < np.mean((out_of_bag - y) ** 2) / np.mean((bagged - y_new) ** 2) < 1.4

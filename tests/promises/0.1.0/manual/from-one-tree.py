# The code cells of docs/notebooks/from-one-tree.py, in order.
import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

import ensembles
from ensembles import DecisionTreeClassifier, DecisionTreeRegressor
from harness.data import GENERATORS

data = GENERATORS["friedman1"].draw(3000, seed=0)
X, X_test = np.split(data.X.round(2), [1000])
y, y_test = np.split(data.y, [1000])


def error(predictions: np.ndarray) -> float:
    return np.mean((predictions - y_test) ** 2)


tree = DecisionTreeRegressor(random_state=0)
tree_error = error(tree.fit(X, y).predict(X_test))
print(f"One tree: squared error {tree_error:.2f}")

samples = np.random.default_rng(0).integers(len(y), size=(100, len(y)))
trees = [clone(tree).fit(X[rows], y[rows]) for rows in samples]
bagged = np.mean([member.predict(X_test) for member in trees], axis=0)

assert error(bagged) < 0.6 * tree_error
print(f"Bagging: squared error {error(bagged):.2f}")

library = ensembles.BaggingRegressor(tree, 100, random_state=0).fit(X, y)
each = [member.predict(X_test) for member in library.estimators_]

assert np.allclose(library.predict(X_test), np.mean(each, axis=0))
assert np.isclose(error(library.predict(X_test)), error(bagged), rtol=0.05)

signs, test_signs = (np.where(part > np.median(y), 1, -1) for part in (y, y_test))
weights, votes, says = np.ones(len(y)), np.zeros(len(y_test)), []
for _ in range(100):
    stump = DecisionTreeClassifier(max_depth=1).fit(X, signs, sample_weight=weights)
    is_missed = stump.predict(X) != signs
    missed = np.average(is_missed, weights=weights)
    says.append(np.log((1 - missed) / missed))
    weights *= np.exp(says[-1] * is_missed)
    votes += says[-1] * stump.predict(X_test)

first = DecisionTreeClassifier(max_depth=1).fit(X, signs)
print(f"One stump: {first.score(X_test, test_signs):.1%} right")
print(f"AdaBoost:  {np.mean(np.sign(votes) == test_signs):.1%} right")

library = ensembles.AdaBoostClassifier(n_estimators=100, random_state=0).fit(X, signs)

assert np.allclose(library.estimator_weights_, says)
assert np.array_equal(library.predict(X_test), np.sign(votes))

rate, rounds = 0.2, 150
fitted, boosted = np.full(len(y), y.mean()), np.full(len(y_test), y.mean())
for _ in range(rounds):
    step = DecisionTreeRegressor(max_depth=2, random_state=0).fit(X, y - fitted)
    fitted += rate * step.predict(X)
    boosted += rate * step.predict(X_test)

assert error(boosted) < error(bagged)
print(f"Gradient boosting: squared error {error(boosted):.2f}")

library = ensembles.GradientBoostingRegressor(
    learning_rate=rate, n_estimators=rounds, max_depth=2, random_state=0
).fit(X, y)

assert np.allclose(library.predict(X), fitted)
assert np.isclose(error(library.predict(X_test)), error(boosted), rtol=0.02)

members, folds = {"tree": tree, "line": LinearRegression()}, KFold(5)
unseen = np.empty((len(y), len(members)))
for train, held in folds.split(X):
    for column, member in enumerate(members.values()):
        unseen[held, column] = clone(member).fit(X[train], y[train]).predict(X[held])

combiner = LinearRegression().fit(unseen, y)
answers = [member.fit(X, y).predict(X_test) for member in members.values()]
stacked = combiner.predict(np.column_stack(answers))

assert error(stacked) < min(map(error, answers))
print(f"Stacking: squared error {error(stacked):.2f}")
print("Weights of tree and line:", combiner.coef_.round(2))

library = ensembles.StackingRegressor(list(members.items()), LinearRegression(), cv=folds)
library.fit(X, y)

assert np.allclose(library.final_estimator_.coef_, combiner.coef_)
assert np.allclose(library.predict(X_test), stacked)

seen = np.column_stack([member.predict(X) for member in members.values()])

assert np.allclose(LinearRegression().fit(seen, y).coef_, [1, 0])


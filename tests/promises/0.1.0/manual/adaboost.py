# The samples of docs/learn/adaboost.md, in order.
import numpy as np
from sklearn.datasets import make_moons

from ensembles import AdaBoostClassifier, DecisionTreeClassifier

X, labels = make_moons(200, noise=0.2, random_state=0)
y = 2 * labels - 1
weights, vote = np.full(len(y), 1 / len(y)), np.zeros(len(y))
for _ in range(20):
    guess = DecisionTreeClassifier(max_depth=1).fit(X, y, weights).predict(X)
    error = weights[guess != y].sum()
    say = np.log((1 - error) / error) / 2
    vote += say * guess
    weights *= np.exp(-say * y * guess)
    weights /= weights.sum()

library = AdaBoostClassifier(n_estimators=20).fit(X, y)
assert (library.predict(X) == np.sign(vote)).all()

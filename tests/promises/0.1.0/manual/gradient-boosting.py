# The samples of docs/learn/gradient-boosting.md, in order.
import numpy as np
from sklearn.datasets import make_friedman1

from ensembles import DecisionTreeRegressor, GradientBoostingRegressor

X, y = make_friedman1(200, noise=1.0, random_state=0)
prediction = np.full(len(y), y.mean())
for _ in range(50):
    tree = DecisionTreeRegressor(max_depth=2).fit(X, y - prediction)
    prediction += 0.1 * tree.predict(X)

library = GradientBoostingRegressor(n_estimators=50, max_depth=2).fit(X, y)
assert np.allclose(library.predict(X), prediction)

model = GradientBoostingRegressor(
    learning_rate=0.1, n_estimators=2_000, n_iter_no_change=20, random_state=0
)
print(model.fit(X, y).n_estimators_)  # The rounds that it took.

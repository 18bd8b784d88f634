# The samples of docs/library/explaining.md, in order.
import numpy as np
from sklearn.datasets import load_diabetes

import ensembles

X, y = load_diabetes(return_X_y=True, as_frame=True)
forest = ensembles.RandomForestRegressor(quantiles=True, random_state=0).fit(X, y)

parts = ensembles.shap_values(forest, X[:50])
assert np.allclose(parts.values.sum(axis=1) + parts.base_values, forest.predict(X[:50]))

import shap

shap.plots.beeswarm(shap.Explanation(**parts._asdict()), show=False)

rises = forest.oob_importances(X, y).importances_mean
assert {*X.columns[rises.argsort()[-2:]]} == {"bmi", "s5"}

low, middle, high = forest.predict_quantiles(X[:5], [0.05, 0.5, 0.95]).T
assert (low <= middle).all() and (middle <= high).all()

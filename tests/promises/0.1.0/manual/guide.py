# The samples of docs/library/guide.md, in order.
from sklearn.datasets import load_breast_cancer

from ensembles import RandomForestClassifier

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
forest = RandomForestClassifier(n_estimators=300, oob_score=True, random_state=0).fit(X, y)
assert forest.oob_score_ > 0.95

import pandas as pd

from ensembles import DecisionTreeRegressor, export_text

homes = pd.DataFrame(
    {
        "town": ["Ayr", "Ely", "Rye", "Ely", "Ayr", None],
        "rooms": [2, 2, 3, None, 5, 3],
    }
)
tree = DecisionTreeRegressor(max_depth=1).fit(homes, [90, 210, 100, 190, 110, 100])
print(export_text(tree))

from sklearn.datasets import load_diabetes

from ensembles import GradientBoostingRegressor

X, y = load_diabetes(return_X_y=True, as_frame=True)
boost = GradientBoostingRegressor(
    n_estimators=1000,
    n_iter_no_change=10,
    monotonic_cst={"bmi": 1},
    interaction_cst=[["bmi", "bp"]],
    random_state=0,
)
boost.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
assert len(boost.validation_score_) == boost.n_estimators_ < 1000

import numpy as np


def shortfalls_cost_triple(y, scores):
    cost, errors = np.where(scores < y, 3.0, 1.0), scores - y
    return cost * errors, cost, cost * errors**2 / 2


cautious = GradientBoostingRegressor(loss=shortfalls_cost_triple).fit(X, y)
assert cautious.predict(X).mean() > y.mean()

from sklearn.linear_model import RidgeCV

from ensembles import ExtraTreesRegressor, StackingRegressor

members = [("linear", RidgeCV()), ("trees", ExtraTreesRegressor(random_state=0))]
stack = StackingRegressor(members, "non_negative").fit(X, y, groups=np.arange(len(y)) // 10)
assert np.isclose(stack.final_estimator_.coef_.sum(), 1)

from ensembles import RandomForestRegressor, bias_variance

single = bias_variance(DecisionTreeRegressor(), X, y, random_state=0)
bagged = bias_variance(RandomForestRegressor(), X, y, random_state=0)
assert bagged.variance < single.variance / 4

# The samples of docs/learn/bias-variance.md, in order.
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression

from ensembles import DecisionTreeRegressor, bias_variance

X, y = make_friedman1(1_000, noise=1, random_state=0)
tree = bias_variance(DecisionTreeRegressor(), X, y, random_state=0)
line = bias_variance(LinearRegression(), X, y, random_state=0)

assert tree.variance / tree.loss > 0.5  # Worth bagging.
assert line.variance / line.loss < 0.1  # Not worth bagging.

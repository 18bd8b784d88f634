# The code cells of docs/notebooks/diagnose.py, in order.
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression

from ensembles import (
    BaggingRegressor,
    DecisionTreeRegressor,
    GradientBoostingRegressor,
    bias_variance,
)
from harness.data import GENERATORS, TABLES

source = GENERATORS["friedman1"]
data = source.draw(2000, seed=0)


def diagnose(name: str, model: BaseEstimator) -> tuple:
    parts = bias_variance(model, data.X, data.y, truth=source.truth, n_rounds=5, random_state=0)
    print(f"{name}: error {parts.loss:.1f}")
    print(f"  variance {parts.variance:.1f}, bias {parts.bias:.1f}, noise {parts.noise:.1f}")
    return parts


deep_tree, shallow_tree = DecisionTreeRegressor(), DecisionTreeRegressor(max_depth=2)
deep = diagnose("Deep tree", deep_tree)
shallow = diagnose("Shallow tree", shallow_tree)

assert deep.variance > 2 * deep.bias
assert shallow.bias > 1.5 * shallow.variance

bagged = diagnose("Deep trees, bagged", BaggingRegressor(deep_tree, 50))

assert bagged.variance < deep.variance / 4
assert bagged.loss < 0.6 * deep.loss

mistreated = diagnose("Shallow trees, bagged", BaggingRegressor(shallow_tree, 50))

assert mistreated.variance < shallow.variance / 2
assert abs(mistreated.bias / shallow.bias - 1) < 0.15
assert mistreated.loss > deep.loss

boosting = GradientBoostingRegressor(max_depth=2, n_estimators=200)
boosted = diagnose("Shallow trees, boosted", boosting)

assert boosted.bias < shallow.bias / 5
assert boosted.loss < bagged.loss

concrete = TABLES["concrete"].load()
shares, gains = {}, {}
for name, model in {"Tree": deep_tree, "Line": LinearRegression()}.items():
    single, bag = (
        bias_variance(each, concrete.X, concrete.y, n_rounds=3, random_state=0)
        for each in (model, BaggingRegressor(model, 20))
    )
    shares[name], gains[name] = single.variance / single.loss, 1 - bag.loss / single.loss
    print(f"{name}: error {single.loss:.0f}, {shares[name]:.0%} of it variance")
    print(f"  bagged: error {bag.loss:.0f}")

assert 0.25 < gains["Tree"] < shares["Tree"]
assert abs(gains["Line"]) < 0.02
assert shares["Line"] < 0.1


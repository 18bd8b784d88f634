# %% [markdown]
# # A messy table
#
# Will a flight arrive late? The table has categories, gaps and an order in time. This notebook
# goes from a tree that you can read to early-stopped boosting, and encodes and imputes nothing.
#
# [Download this notebook](messy-table.ipynb). To run it, install Jupyter and this project.
# Its distribution, `ensembles-lab`, is not on PyPI, so use a clone or the repository's git URL.
# The first fit on a machine is slow, because it compiles the library's kernels.
#
# ```sh
# # In a clone:
# pip install jupyterlab .
# # Without one:
# pip install jupyterlab git+URL
# ```
#
# ## The table
#
# These are flights from New York in 2013, from Hadley Wickham's `nycflights13`, with the weather
# in the hour of departure. A flight is late if it arrived at least 15 minutes behind schedule. A
# sample keeps the notebook quick.

# %%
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

# %% [markdown]
# ## Split by time
#
# Flights in the same hour share their weather and their delays. A random split would put some on
# each side, and reward a model for remembering the hour. So train on January to August, make
# choices on September and October, and test on November and December.
#
# The score is log loss, which is lower for better probabilities. The score to beat comes from
# giving every flight the same chance of being late.

# %%
train, valid, test = X.month <= 8, X.month.between(9, 10), X.month >= 11


def loss(model: BaseEstimator, rows: pd.Series) -> float:
    return log_loss(y[rows], model.predict_proba(X[rows]))


constant = DummyClassifier().fit(X[train], y[train])
print(f"No model: {loss(constant, test):.3f}")

# %% [markdown]
# ## A tree that you can read
#
# Each leaf shows its count of late flights, then of flights on time. A split on a column with gaps
# learns which way to send them, and says so.

# %%
small = DecisionTreeClassifier(max_leaf_nodes=5, random_state=0).fit(X[train], y[train])

assert loss(small, test) < loss(constant, test)
assert X.columns[small.tree_.feature[0]] == "sched_dep_minute"
print(export_text(small, show_weights=True))
print(f"Five leaves: {loss(small, test):.3f}")

# %% [markdown]
# The first question is the time of day, in minutes from midnight: delays build up as the day goes
# on. You could check each of these rules with someone who works at an airport.
#
# ## The best single tree
#
# An ensemble should have to beat a tuned tree, and not a careless one. Choose the size of the
# leaves on the validation months.

# %%
trees = [
    DecisionTreeClassifier(min_samples_leaf=rows, random_state=0).fit(X[train], y[train])
    for rows in (100, 300, 1000, 3000)
]
tuned = min(trees, key=lambda tree: loss(tree, valid))
print(f"Leaves of {tuned.min_samples_leaf} rows or more: {loss(tuned, test):.3f}")

# %% [markdown]
# ## A forest
#
# A forest needs little tuning. Leaves of ten rows keep its probabilities away from 0 and 1.

# %%
forest = RandomForestClassifier(min_samples_leaf=10, random_state=0).fit(X[train], y[train])

assert loss(forest, test) < loss(tuned, test)
print(f"Forest: {loss(forest, test):.3f}")

# %% [markdown]
# ## Boosting, stopped early
#
# Boosting does overfit as trees are added, so let the validation months say when to stop. Pass
# them yourself: the default is to hold out random rows, which has the fault described above.

# %%
stopped = GradientBoostingClassifier(n_estimators=500, n_iter_no_change=20, random_state=0)
stopped.fit(X[train], y[train], X_val=X[valid], y_val=y[valid])
unstopped = GradientBoostingClassifier(n_estimators=500, random_state=0).fit(X[train], y[train])

assert loss(stopped, test) < loss(tuned, test) < loss(unstopped, test)
print(f"Stopped at {stopped.n_estimators_} rounds: {loss(stopped, test):.3f}")
print(f"All 500 rounds: {loss(unstopped, test):.3f}")

# %% [markdown]
# Stopped in time, boosting beats the tuned tree. Left to run, it loses to it.
# [AutoBoost](../../library/autoboost/) holds out the latest rows itself, if you give it `times=`.
#
# ## Was it worth it?
#
# Measure each model by how much of the constant's loss it removes.

# %%
models = {"Five leaves": small, "Tuned tree": tuned, "Forest": forest, "Boosting": stopped}
gains = {name: 1 - loss(model, test) / loss(constant, test) for name, model in models.items()}

assert gains["Five leaves"] > max(gains.values()) / 2
assert abs(gains["Forest"] - gains["Boosting"]) < 0.01
for name, gain in gains.items():
    print(f"{name:12}{gain:6.1%}")

# %% [markdown]
# Five readable leaves get more than half of what the best model gains. The two ensembles get the
# rest, and are within a point of each other: one split of one sample cannot rank them.
# [`ensembles compare`](../../decide/your-own-data/) repeats the comparison, with intervals, on a
# file of your own.

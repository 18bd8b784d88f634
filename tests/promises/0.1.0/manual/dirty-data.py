# The samples of docs/hurt/dirty-data.md, in order.
import numpy as np
from sklearn.datasets import load_breast_cancer

from ensembles import RandomForestClassifier

X, y = load_breast_cancer(return_X_y=True)
flipped = np.random.RandomState(0).choice(len(y), 30, replace=False)
y[flipped] = 1 - y[flipped]

# Out-of-bag predictions come from trees that never saw the row, so they need no folds.
forest = RandomForestClassifier(300, oob_score=True, random_state=0).fit(X, y)
belief_in_label = forest.oob_decision_function_[np.arange(len(y)), y]
suspects = np.argsort(belief_in_label)[:30]
assert np.isin(suspects, flipped).mean() > 0.7

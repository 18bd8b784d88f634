# The samples of docs/learn/stacking.md, in order.
import numpy as np
from scipy.optimize import nnls
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

from ensembles import DecisionTreeRegressor

X, y = make_friedman1(500, noise=1.0, random_state=0)
members = [LinearRegression(), DecisionTreeRegressor(random_state=0)]
in_sample = np.column_stack([model.fit(X, y).predict(X) for model in members])
out_of_fold = np.column_stack([cross_val_predict(model, X, y) for model in members])

assert nnls(in_sample, y)[0].round(2).tolist() == [0, 1]  # All on the tree.
assert nnls(out_of_fold, y)[0].min() > 0.2  # Both members count.

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ensembles import DecisionTreeClassifier, StackingClassifier

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
stack = StackingClassifier(
    [
        ("tree", DecisionTreeClassifier(max_depth=5, random_state=0)),
        ("svm", make_pipeline(StandardScaler(), SVC())),
        ("neighbours", make_pipeline(StandardScaler(), KNeighborsClassifier(15))),
    ]
)
print(stack.fit(X_train, y_train).score(X_test, y_test))

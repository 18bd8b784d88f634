# The samples of README.md, in order.
from sklearn.datasets import load_wine

from ensembles import RandomForestClassifier

X, y = load_wine(return_X_y=True, as_frame=True)
forest = RandomForestClassifier(n_estimators=300, oob_score=True, random_state=0).fit(X, y)

# The samples of docs/hurt/interpretability.md, in order.
from sklearn.datasets import load_breast_cancer

from ensembles import DecisionTreeClassifier, export_text

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
tree = DecisionTreeClassifier(max_leaf_nodes=4, random_state=0).fit(X, y)
print(export_text(tree))

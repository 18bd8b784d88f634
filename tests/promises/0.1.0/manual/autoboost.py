# The samples of docs/library/autoboost.md, in order.
from sklearn.datasets import load_diabetes

from ensembles import AutoBoostRegressor

X, y = load_diabetes(return_X_y=True, as_frame=True)
model = AutoBoostRegressor(random_state=0).fit(X, y)
print(model.validation_score_**0.5)  # the RMSE on held-out rows

import numpy as np

clinics, days = np.arange(len(y)) % 20, np.arange(len(y))
model.fit(X, y, groups=clinics)
model.fit(X, y, times=days)

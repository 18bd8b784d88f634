# The samples of docs/hurt/drift.md, in order.
import numpy as np
from sklearn.linear_model import LinearRegression

from ensembles import RandomForestRegressor

days = np.arange(400)
X = np.column_stack([days, days % 7])
sales = 0.1 * days + 5 * (days % 7 >= 5)  # Steady growth, and busy weekends.
past, future = days < 200, days >= 200

forest = RandomForestRegressor(random_state=0)
alone = forest.fit(X[past], sales[past]).predict(X[future])

trend = LinearRegression().fit(X[past], sales[past]).predict(X)
together = trend[future] + forest.fit(X[past], (sales - trend)[past]).predict(X[future])

assert np.abs(together - sales[future]).mean() < np.abs(alone - sales[future]).mean() / 10

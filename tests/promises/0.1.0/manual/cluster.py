# The samples of docs/results/cluster.md, in order.
import joblib
from distributed import Client
from sklearn.datasets import make_friedman1
from sklearn.svm import SVR

from ensembles import BaggingRegressor

X, y = make_friedman1(500, random_state=0)
bagging = BaggingRegressor(SVR(), n_estimators=20, random_state=0)

# A cluster inside this process. For a real one: Client("tcp://127.0.0.1:8786").
with Client(processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None):
    with joblib.parallel_config(backend="dask"):
        bagging.fit(X, y)

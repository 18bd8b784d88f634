# The samples of docs/library/saving.md, in order.
from sklearn.datasets import load_diabetes

import ensembles

X, y = load_diabetes(return_X_y=True, as_frame=True)
booster = ensembles.GradientBoostingRegressor(random_state=0).fit(X, y)

ensembles.save(booster, "diabetes.model")
loaded = ensembles.load("diabetes.model")
assert (loaded.predict(X) == booster.predict(X)).all()

import harness

frame = X.assign(progress=y)
harness.compare(frame, target="progress", budget="5s", save="progress.model")

predictor = harness.load("progress.model")
predictor.predict(frame.head())
record = dict.fromkeys(predictor.columns, 0.01) | {"age": "0.04", "bmi": None}
predictor.predict(record)["prediction"]

model = ensembles.load("diabetes.model")
model.predict(X[:1])
model.predict(X.sample(4096, replace=True))

import onnxruntime

session = onnxruntime.InferenceSession(ensembles.to_onnx(booster).SerializeToString())
[predictions] = session.run(["prediction"], {"X": X.to_numpy(float)})
assert abs(predictions[:, 0] - booster.predict(X)).max() < 1e-9

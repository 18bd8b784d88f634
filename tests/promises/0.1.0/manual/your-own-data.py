# The samples of docs/decide/your-own-data.md, in order.
import harness
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge

frame = load_diabetes(as_frame=True).frame
result = harness.compare(frame, target="target", baseline=Ridge(0.1), budget="10s")
result.verdict, result.gain, result.recommended
result.models  # a data frame of losses and costs
result.to_dict()  # what --json prints

data = harness.prepare(frame, target="target")
model = Ridge(0.1).fit(data.X, data.y)
model.predict(data.encode(frame.head()))

from sklearn.linear_model import LogisticRegression

import harness
from harness.models.rivals import own_model
from harness.serving.refitting import refit_and_save
from tests.samples import messy_frame


def test_refitting_shows_no_raw_warning(tmp_path, recwarn):
    frame, signal = messy_frame()
    table = frame[["size", "count"]].assign(high=signal > signal.mean()).dropna()
    data = harness.prepare(table, target="high")
    recwarn.clear()
    refit_and_save(own_model(LogisticRegression(max_iter=1), data), data, tmp_path / "model")
    assert (tmp_path / "model").exists()
    assert recwarn.list == []

"""Run as a script with an estimator's name, prints what its first fit and prediction cost."""

import importlib
import json
import sys
import time


def main(estimator: str) -> None:
    start = time.perf_counter()
    library = importlib.import_module("ensembles")
    import_seconds = time.perf_counter() - start

    import numpy as np
    from numba.core.event import install_recorder

    X = np.random.default_rng(0).normal(size=(1_000, 10))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    start = time.perf_counter()
    with install_recorder("numba:compile") as compiler:
        getattr(library, estimator)(random_state=0).fit(X, y).predict(X)
    costs = {
        "import_seconds": import_seconds,
        "fit_and_predict_seconds": time.perf_counter() - start,
        "functions_compiled": sum(event.is_start for _, event in compiler.buffer),
    }
    print(json.dumps(costs))


if __name__ == "__main__":
    main(sys.argv[1])

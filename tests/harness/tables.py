"""Small tables whose contents are known."""

import numpy as np
import pandas as pd


def customers(rows=120, seed=0):
    random = np.random.RandomState(seed)
    return pd.DataFrame(
        {
            "joined": pd.Timestamp("2021-01-03")
            + pd.to_timedelta(random.randint(0, 900, rows), "D"),
            "city": random.choice(["São Paulo", "Köln", "New York, NY"], rows),
            "balance": random.normal(1_000, 3_000, rows).round(2),
            "share": random.randint(0, 100, rows) / 100,
            "kids": random.randint(0, 4, rows),
            "Churn": random.choice(["yes", "no"], rows),
        }
    )


def numbers(rows=400, seed=0):
    """`y` is curved in `a`, straight in `b`, and noisy."""
    random = np.random.RandomState(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=list("abcd"))
    return frame.assign(y=2 * frame.a.abs() + frame.b + random.normal(0, 0.3, rows))


def kinds(data):
    return {name: reading.kind for name, reading in data.readings.items()}


def dropped(data):
    return {name for name, kind in kinds(data).items() if kind == "dropped"}

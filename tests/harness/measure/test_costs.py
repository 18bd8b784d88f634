import time

from harness.measure.costs import measure_fit


def test_a_fit_between_two_ticks_of_the_cpu_clock_is_charged_its_wall_time(monkeypatch):
    monkeypatch.setattr(time, "process_time", lambda: 3 / 64)
    _, costs = measure_fit(lambda: sum(range(1_000)))
    assert costs.fit_cpu_seconds == costs.fit_seconds > 0

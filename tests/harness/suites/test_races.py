from dataclasses import replace

import pandas as pd
import pytest

from harness.analyse.untuned import overall, ratios
from harness.data import TABLES
from harness.measure.case import Timing
from harness.measure.job import Skipped
from harness.models.needs import Needs
from harness.models.trial import Setup, public_predictor
from harness.results.layout import KEY, OURS
from harness.suites.catalogue import SUITES
from harness.suites.races.fresh_process import main as first_fit_here
from harness.suites.races.schedule import RACES, Work
from harness.suites.races.untuned import entrants

SMALL = [race for race in RACES if race.predictions and not race.threads]


@pytest.mark.parametrize("race", SMALL, ids=lambda race: race.name)
def test_the_installed_entrants_do_the_same_work(race):
    work = replace(race.work, trees=min(race.work.trees, 10))
    losses = {}
    for case in replace(race, rows=1_000, repeats=1, work=work).cases(threads=1):
        if not case.model.obstacle(case.n_train):
            (row,) = replace(case, n_test=1_000, timing=Timing(predictions=False)).run()
            losses[case.model.name] = row["loss"]
    assert len(losses) >= 2
    assert losses == pytest.approx(dict.fromkeys(losses, losses[OURS]), rel=0.15)
    if "ONNX Runtime" in losses:
        fitter = "LightGBM" if race.family == "boosting" else "scikit-learn"
        assert losses["ONNX Runtime"] == pytest.approx(losses[fitter], rel=1e-3)


@pytest.mark.parametrize("table", ["glass", "concrete", "diamonds"])
@pytest.mark.parametrize("peer", ["CatBoost", "LightGBM", "XGBoost"])
def test_an_untuned_peer_s_fast_path_gives_its_public_predictions(peer, table):
    [entrant] = (each for each, _ in entrants() if each.name == peer)
    if reason := entrant.obstacle(0):
        pytest.skip(reason)
    data = TABLES[table].load()
    data = data.take(slice(None, None, len(data) // 100))
    trial = entrant.trial(Setup(data, seed=0, threads=1))
    model, X = trial.fit(), trial.arrange(data.X)
    assert trial.predictor(model)(X) == pytest.approx(public_predictor(model)(X))


def test_a_missing_peer_is_skipped_with_the_remedy():
    case = next(RACES[0].cases(threads=1))
    absent = replace(case.model, needs=Needs((("lightgbm", None),)))
    with pytest.raises(Skipped, match="needs lightgbm, from the peers extra"):
        replace(case, model=absent).run()


def test_entrants_take_turns_and_slow_ones_run_once():
    race = replace(RACES[0], family="bagging", work=Work(), repeats=2)
    assert [case.model.name for case in race.cases(1)] == [OURS, "scikit-learn"] * 2
    slow = replace(race, once=("scikit-learn",))
    assert [case.model.name for case in slow.cases(1)] == [OURS, "scikit-learn", OURS]


def test_the_first_fit_script_sees_that_a_warm_process_compiles_nothing(capsys):
    first_fit_here("RandomForestClassifier")
    first_fit_here("RandomForestClassifier")
    assert capsys.readouterr().out.endswith('"functions_compiled": 0}\n')


@pytest.mark.parametrize("name", SUITES)
def test_no_two_cases_of_a_suite_share_a_key_and_no_identity_holds_an_address(name):
    cases = SUITES[name](1).cases
    assert len({tuple(case.describe()[column] for column in KEY) for case in cases}) == len(cases)
    assert not any(" at 0x" in repr(case) for case in cases)


def test_autoboost_is_set_against_each_entrant_on_the_splits_that_both_ran():
    columns = ["dataset", "model", "repeat", "log_loss", "loss", "fit_seconds"]
    rows = [
        ("classes", "AutoBoost", 0, 1.0, 9.0, 1.0),
        ("classes", "AutoBoost", 1, 7.0, 9.0, 1.0),
        ("classes", "peer", 0, 4.0, 9.0, 2.0),
        ("numbers", "AutoBoost", 0, None, 3.0, 1.0),
        ("numbers", "peer", 0, None, 3.0, 8.0),
    ]
    cases = pd.DataFrame(rows, columns=columns).assign(latency_p50_us=1.0, peak_memory_bytes=0.0)
    summary = overall(ratios(cases, "AutoBoost")).loc["peer"]
    assert summary[["loss", "fit_seconds", "worst"]].tolist() == pytest.approx([0.5, 0.25, 1])
    assert summary.wins == "1 of 2"

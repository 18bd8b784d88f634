"""One view for each kind of run, which chooses what its summary and its report show."""

from harness.report.views.grid import GridView
from harness.report.views.races import RaceView
from harness.report.views.run import RunView
from harness.report.views.untuned import AutoEnsembleView, UntunedView
from harness.results.reading import Run


def view_of(run: Run) -> RunView:
    views: dict[str, type[RunView]] = {
        "speed": RaceView,
        "autoboost": UntunedView,
        "autoensemble": AutoEnsembleView,
    }
    return views.get(run.info.suite, GridView)(run)

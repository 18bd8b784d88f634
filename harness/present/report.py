"""`report.html`: one file that opens from disk."""

from harness.present.grid_view import GridView
from harness.present.markup import asset, chart_script, figure_styles, render
from harness.present.race_view import RaceView
from harness.present.run_view import RunView
from harness.present.untuned_view import UntunedView
from harness.results.layout import REPORT_MARK
from harness.results.reading import Run


def view_of(run: Run) -> RunView:
    views: dict[str, type[RunView]] = {"speed": RaceView, "autoboost": UntunedView}
    return views.get(run.info.suite, GridView)(run)


def render_report(view: RunView) -> str:
    styles = asset("report.css") + figure_styles()
    return render("report.html", view=view, mark=REPORT_MARK, styles=styles, script=chart_script())

"""The `ensembles` command: arguments in, messages out."""

import argparse
import io
import json
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.errors import InputError

BENCH_EXAMPLES = """examples:
  ensembles bench
  ensembles bench --suite full --only magic --only "diamonds/*forest"
  ensembles bench --data my-tables --against my_models:pipeline
  ensembles bench --suite speed --only "boosting, 20,000 rows" --threads 1 --out my-races
"""
COMPARE_EXAMPLES = """examples:
  ensembles compare churn.csv --target Churn --miss-cost 10 --save churn.model
  ensembles compare churn.csv --target Churn --against lightgbm --latency 1ms
  ensembles compare sales.xlsx --target Revenue --time Date --drop Notes --budget 2min
"""
PREDICT_EXAMPLES = """examples:
  ensembles compare churn.csv --target Churn --save churn.model
  ensembles predict churn.model new-customers.xlsx --keep CustomerID --explain 3 --out scored.csv
"""
FORMATS = "CSV, TSV, Excel or Parquet"
RESULTS = "ensembles-results"
RESUMABLE = "Stopped. Finished cases are kept: the same command resumes."
BAD_INPUT, INTERRUPTED = 2, 130


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"give a whole number of 1 or more, not {text!r}")
    return int(text)


def percentage(text: str) -> float:
    return float(text.removesuffix("%"))


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ensembles",
        description="Measure whether an ensemble beats a single model, and what it costs.",
        epilog="example: ensembles bench",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    add_bench(commands)
    add_compare(commands)
    add_predict(commands)
    return parser


def add_command(
    commands: argparse._SubParsersAction, name: str, **texts: Any
) -> argparse.ArgumentParser:
    return commands.add_parser(name, formatter_class=argparse.RawDescriptionHelpFormatter, **texts)


def add_reading(options: argparse._ActionsContainer, sought: str) -> None:
    add = options.add_argument
    add("--sheet", metavar="NAME", help=f"default: the sheet that has {sought}")
    add("--encoding", metavar="NAME", help="default: UTF-8, UTF-16 or cp1252, as detected")


def add_running(options: argparse._ActionsContainer, folder: str) -> None:
    add = options.add_argument
    default = f"{RESULTS}/{folder}"
    add("--out", type=Path, metavar="DIR", help=f"the run's folder (default: {default})")
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="measure on the Dask cluster at this address, as tcp://10.0.0.1:8786",
    )


def add_against(options: argparse._ActionsContainer, purpose: str) -> None:
    text = f"{purpose}: lightgbm, xgboost, catboost or module:object; may be repeated"
    options.add_argument("--against", action="append", default=[], metavar="NAME", help=text)


def add_bench(commands: argparse._SubParsersAction) -> None:
    bench = add_command(
        commands,
        "bench",
        help="measure a suite and write its report",
        description="Measure a suite and write its report. Run it again to resume.",
        epilog=BENCH_EXAMPLES,
    )
    what = bench.add_mutually_exclusive_group()
    what.add_argument(
        "--suite",
        choices=("quick", "full", "lessons", "speed", "autoboost", "autoensemble", "verdicts"),
        help="quick (the default): four tables; full: every table and model; "
        "lessons: the experiments behind the site's lessons; "
        "speed: races against other libraries; "
        "autoboost, autoensemble: those models' accuracy beside theirs; "
        "verdicts: how often the verdicts err",
    )
    what.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="measure your own tables; each has a column called target, or a NAME.toml beside it "
        'with a line such as target = "Price"',
    )
    add_against(bench, "a model of your own, to measure beside ours")
    bench.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="PATTERN",
        help="run what has PATTERN in its label, dataset/model/rows or experiments/name; "
        "* is a wildcard; may be repeated",
    )
    bench.add_argument(
        "--threads",
        type=positive_integer,
        metavar="N",
        help="for each model (default: every core; but one for quick, full and --data, which "
        "then run a case on each core)",
    )
    add_running(bench, "SUITE")
    bench.set_defaults(command=run_bench)


def add_compare(commands: argparse._SubParsersAction) -> None:
    compare = add_command(
        commands,
        "compare",
        help="find out whether an ensemble helps on your own table",
        description="Find out whether an ensemble helps on your own table, and what it costs.",
        epilog=COMPARE_EXAMPLES,
    )
    compare.add_argument("table", metavar="FILE", help=FORMATS)
    compare.add_argument("--target", required=True, metavar="COLUMN", help="what to predict")

    question = compare.add_argument_group("the question")
    add = question.add_argument
    add("--task", choices=("classification", "regression"), help="default: judged by the target")
    add(
        "--metric",
        metavar="NAME",
        help="for classes brier (the default), log_loss, accuracy, auc or average_precision; "
        "for numbers rmse (the default) or mae; or the name of a scikit-learn scorer",
    )
    add("--baseline", metavar="MODEL", help="the model to beat (default: the best single model)")
    add_against(question, "your own model, to keep or to replace")
    add("--choose", metavar="MODEL", help="report on and save this model, not the recommended one")
    add("--positive", metavar="LABEL", help="of two classes, the one to find (default: the rarer)")
    add("--miss-cost", type=float, metavar="N", help="how many false alarms one miss is worth")
    add("--weight", metavar="COLUMN", help="how much each row counts, in fitting and in scoring")
    add("--group", metavar="COLUMN", help="keep rows with the same value on one side of a split")
    add("--time", metavar="COLUMN", help="always test on later rows than those trained on")

    add = compare.add_argument_group("the limits").add_argument
    add("--latency", metavar="TIME", help="the most for one row at the 99th percentile, as 50ms")
    add("--max-size", metavar="SIZE", help="the largest model, as 10MB")
    add("--interpretable", action="store_true", help="only a linear model or a small tree will do")

    file = compare.add_argument_group("the file")
    add = file.add_argument
    for flag, effect in {
        "--drop": "leave a column out",
        "--keep": "use a column that looks like an identifier or a leak",
        "--categorical": "read a column's values as labels",
    }.items():
        add(flag, action="append", default=[], metavar="COLUMN", help=f"{effect}; may be repeated")
    add_reading(file, "the target")
    add("--decimal", choices=(".", ","), metavar="MARK", help="where the numbers leave it open")

    run = compare.add_argument_group("the run")
    add = run.add_argument
    add("--budget", metavar="TIME", help="how long to take (default: 20s to 60s, by the rows)")
    add("--seed", type=int, default=0, metavar="N", help="shuffles the rows (default: 0)")
    add("--json", action="store_true", help="print one JSON object instead of the summary")
    add("--save", type=Path, metavar="MODEL", help="refit the best model on all rows, and save it")
    add_running(run, "FILE")
    compare.set_defaults(command=run_compare)


def add_predict(commands: argparse._SubParsersAction) -> None:
    predict = add_command(
        commands,
        "predict",
        help="predict each row of a table with a saved model",
        description="Predict each row of a table with a model that `compare --save` wrote.",
        epilog=PREDICT_EXAMPLES,
    )
    add = predict.add_argument
    add("model", type=Path, metavar="MODEL", help="the saved model")
    add("table", type=Path, metavar="FILE", help=FORMATS)
    add("--out", type=Path, metavar="FILE", help="the CSV file to write (default: print it)")
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="copy a column, such as an identifier, to the output; may be repeated",
    )
    add(
        "--explain",
        type=positive_integer,
        default=0,
        metavar="N",
        help="add the N columns that moved each prediction most",
    )
    add(
        "--interval",
        type=percentage,
        metavar="PERCENT",
        help="for numbers, add a low and a high that hold this share of the true values, as 90",
    )
    add_reading(predict, "the model's columns")
    predict.set_defaults(command=run_predict, stopped="Stopped.")


def run_predict(options: argparse.Namespace) -> int:
    from harness.serving.command import Extras, predict

    extras = Extras(options.keep, options.interval, options.explain)
    predict(options.model, options.table, options.out, options.sheet, options.encoding, extras)
    return 0


def allow_modules(models: Sequence[str]) -> None:
    if any(":" in name for name in models):
        sys.path.append(str(Path.cwd()))  # Before the worker starts, which needs the module too.


def run_compare(options: argparse.Namespace) -> int:
    from harness.comparing.command import compare
    from harness.comparing.places import folder_name
    from harness.results.layout import REPORT

    allow_modules([*options.against, options.baseline or ""])
    options.out = options.out or Path(RESULTS, folder_name(options.table))
    given = {
        name: value for name, value in vars(options).items() if name not in ("command", "json")
    }
    comparison = compare(**given)
    print(json.dumps(comparison.to_dict(), indent=2) if options.json else comparison)
    aside = sys.stderr if options.json else None
    print(f"Report: {(options.out / REPORT).resolve()}", file=aside)
    if options.save:
        print(f"Model: {options.save.resolve()}", file=aside)
    return 0


def run_bench(options: argparse.Namespace) -> int:
    from harness.bench import Additions, bench  # Takes seconds, which --help should not wait for.
    from harness.results.layout import OWN_TABLES

    allow_modules(options.against)
    suite = OWN_TABLES if options.data else options.suite or "quick"
    folder, additions = (
        options.out or Path(RESULTS, suite),
        Additions(options.data, options.against),
    )
    run = bench(suite, options.only, folder, options.threads, options.scheduler, additions)
    nothing_worked = run.measured.empty and not run.failures.empty
    return int(nothing_worked)


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every console can write × or µ.
    try:
        return options.command(options)
    except InputError as error:
        print(f"ensembles: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        print(getattr(options, "stopped", RESUMABLE), file=sys.stderr)
        return INTERRUPTED

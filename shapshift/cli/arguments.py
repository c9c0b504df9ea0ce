"""The command's arguments and their help. Only the standard library is imported."""

import json
import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from shapshift.errors import ShapShiftError

REFUSED, SHIFTED = 2, 3  # exit statuses; Python's own 1 is left for a crash

_TABLE = "a CSV, Excel or Parquet file, a folder of Parquet files, or example:loans"
_STATUS = f"""
exit status:
  0  done
  {REFUSED}  an argument or a file was refused
  {SHIFTED}  a clear shift passed --fail-above; the files were still written
"""
_EXPLAIN_EXAMPLES = """\
examples:
  shapshift explain example:loans --score model_score
  shapshift explain may.csv june.csv --model model.skops --html report.html
  shapshift explain all.parquet --p-rule "year = 2024" --q-rule "year = 2025" --score risk
  shapshift explain may.csv june.csv --score risk --actual defaulted --metric bias
  shapshift explain june.csv --model old.json --new-model new.json
  shapshift explain may.csv july.csv --score risk --tree june.json --fail-above 0.02
"""
_TIMELINE_EXAMPLES = """\
examples:
  shapshift timeline example:loans --score model_score --time application_date
  shapshift timeline sales.csv --model model.json --freq W --reference 2024-01 2024-03
"""


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation in a scheduled job would break as soon as an option was added.
        super().__init__(
            **settings, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False
        )

    def error(self, message: str) -> NoReturn:
        raise ShapShiftError(f"{message}. See '{self.prog} --help'.")


def parse(arguments: Sequence[str] | None = None) -> Namespace:
    parser = _Parser(
        prog="shapshift",
        description="Explain why a model's mean prediction moved between two data sets.\n"
        "With no command, open the dashboard.",
        epilog="'shapshift COMMAND --help' lists a command's options.",
    )
    parser.add_argument("--version", action="store_true", help="print the version and stop")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for add in (_add_app, _add_explain, _add_timeline):
        add(commands)
    given = parser.parse_args(list(sys.argv[1:] if arguments is None else arguments) or ["app"])
    if given.version:
        from importlib.metadata import version

        print(f"shapshift {version('shapshift')}")
        parser.exit()
    if given.command == "app":
        given.tables = [path for path in (given.p, given.q) if path]
    return given


def _add_app(commands: Any) -> None:
    parser = commands.add_parser(
        "app",
        help="open the dashboard",
        description="Open the dashboard in a browser, with these tables and this model loaded.",
    )
    parser.add_argument("p", nargs="?", type=Path, metavar="P", help="the reference, or all rows")
    parser.add_argument("q", nargs="?", type=Path, metavar="Q", help="the rows to compare with it")
    _add_model(parser, required=False)
    parser.add_argument("--port", type=_port, metavar="N", help="default: 8501 or the next free")


def _add_explain(commands: Any) -> None:
    parser = commands.add_parser(
        "explain",
        help="say why the mean moved from P to Q",
        usage="%(prog)s P [Q] (--model FILE | --score COLUMN) [options]",
        description="Say why the mean prediction moved from the rows P to the rows Q.",
        epilog=_EXPLAIN_EXAMPLES + _STATUS,
    )
    parser.add_argument("p", metavar="P", help=f"the reference: {_TABLE}")
    parser.add_argument("q", nargs="?", metavar="Q", help="the rows to compare with it")
    _add_model(parser)
    add = parser.add_argument_group("one table, split by a rule").add_argument
    add("--p-rule", metavar="RULE", help='such as "date < 2025-01-01 and region = North"')
    add("--q-rule", metavar="RULE", help="default: every other row")
    add = parser.add_argument_group("like with like").add_argument
    add("--match-dates", action="store_true", help="only the part of the year or week in both")
    add("--same-rows", action="store_true", help="both models score Q's rows, or all of one table")
    add = parser.add_argument_group("results").add_argument
    add("--html", type=Path, metavar="FILE", help="write a report that opens offline")
    add("--excel", type=Path, metavar="FILE", help="write the factors, leaves and settings")
    add("--csv", type=Path, metavar="FILE", help="write the factors")
    add("--json", type=Path, metavar="FILE", help="save everything, to reopen or for --tree")
    _add_threshold(add, "the shift")
    add = _add_shared(parser)
    add("--p-name", default="P", metavar="TEXT", help="what to call P")
    add("--q-name", default="Q", metavar="TEXT", help="what to call Q")


def _add_timeline(commands: Any) -> None:
    parser = commands.add_parser(
        "timeline",
        help="say when it moved, period by period",
        usage="%(prog)s TABLE (--model FILE | --score COLUMN) [options]",
        description="Explain each period's mean prediction against a reference.",
        epilog=_TIMELINE_EXAMPLES + _STATUS,
    )
    parser.add_argument("table", metavar="TABLE", help=_TABLE)
    _add_model(parser)
    add = parser.add_argument_group("periods").add_argument
    add("--time", default="date", metavar="COLUMN", help="the date column (default: date)")
    add("--freq", default="M", metavar="PERIOD", help="D, W, M, Q or Y (default: M, by month)")
    add(
        "--reference",
        nargs="+",
        metavar="PERIOD",
        help="such as 2024-03 or 2024, or a first and a last (default: the first period)",
    )
    add = parser.add_argument_group("results").add_argument
    add("--csv", type=Path, metavar="FILE", help="write every period's factors")
    _add_threshold(add, "the last period's shift")
    _add_shared(parser)


def _add_model(parser: ArgumentParser, required: bool = True) -> None:
    group = parser.add_argument_group("whose predictions")
    add = group.add_mutually_exclusive_group(required=required).add_argument
    add(
        "--model",
        type=Path,
        metavar="FILE",
        help="skops, XGBoost, LightGBM, CatBoost or ONNX; or a pickle that you trust, since "
        "loading one runs its code",
    )
    add("--score", metavar="COLUMN", help="a column that already holds them")


def _add_threshold(add: Any, what: str) -> None:
    add(
        "--fail-above",
        type=_size,
        metavar="SIZE",
        help=f"exit with status {SHIFTED} if {what}, up or down, is clear of noise and larger "
        "than this; 0.02 is 2 points of a rate or a probability",
    )


def _add_shared(parser: ArgumentParser) -> Any:
    """Returns the way to add to the last group, of names."""
    several: dict[str, Any] = {"action": "extend", "nargs": "+"}
    columns: dict[str, Any] = several | {"metavar": "COLUMN"}
    add = parser.add_argument_group("what to explain").add_argument
    add("--output", metavar="KIND", help="label, margin or entropy (default: value or probability)")
    add("--classes", **several, metavar="CLASS", help="default: the positive class")
    add("--cutoff", type=float, metavar="X", help="the share of rows whose output is at least X")
    add("--weights", metavar="COLUMN", help="row weights")
    add("--unit", metavar="COLUMN", help="such as a customer, whose rows are not independent")
    add("--actual", metavar="COLUMN", help="true outcomes, to set beside the predictions")
    add("--metric", metavar="NAME", help="with --actual: bias, error, squared_error or log_loss")
    add("--total", action="store_true", help="the sum, not the mean")
    add("--per", metavar="COLUMN", help="the sum of the output over the sum of this")
    add = (
        parser.add_argument_group("a new model, which scores Q")
        .add_mutually_exclusive_group()
        .add_argument
    )
    add("--new-model", type=Path, metavar="FILE", help="as for --model")
    add("--new-score", metavar="COLUMN", help="as for --score")
    add = parser.add_argument_group("subgroups").add_argument
    add("--tree", type=Path, metavar="FILE", help="measure the factors of an earlier --json")
    add("--features", **columns, help="only these may define subgroups")
    add("--exclude", **columns, help="these may not")
    add("--keep", **columns, help="these may, though they would be set aside")
    add("--first-split", metavar="SPLIT", help='a column, or a condition such as "age <= 30"')
    add("--max-leaves", type=int, metavar="N", help="one more than the most factors of mix")
    add(
        "--method",
        metavar="NAME",
        help="auto (the default), search, tree, ensemble, pruned, kernel, surrogate or naive",
    )
    add("--member", type=int, metavar="N", help="use this tree of an ensemble")
    add("--seed", type=int, metavar="N", help="for the rows that the search draws (default: 0)")
    add = parser.add_argument_group("reading").add_argument
    add("--sheet", **several, metavar="NAME", help="a workbook's sheet, or P's and Q's")
    add("--encoding", **several, metavar="NAME", help="such as cp1250; or P's and Q's")
    add(
        "--type",
        action="append",
        type=_column_type,
        metavar="COLUMN=TYPE",
        help='such as zip=text or "opened=date, day first"; may be repeated',
    )
    add("--missing", type=float, metavar="X", help="the value that an XGBoost model saw as missing")
    add(
        "--model-columns",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="those that a model trained without names takes, in its order",
    )
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers read the folders")
    add = parser.add_argument_group("wording").add_argument
    add("--output-name", metavar="TEXT", help='such as "approval rate"')
    add("--output-unit", metavar="TEXT", help="such as $, %% or days")
    add("--column-names", type=_names, metavar="JSON", help="""such as '{"dti": "debt ratio"}'""")
    add("--labels", type=_labels, metavar="JSON", help="""such as '{"area": {"1": "North"}}'""")
    return add


def _size(text: str) -> float:
    try:
        if 0 <= (size := float(text)) < math.inf:
            return size
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number of zero or more")


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**16:
        raise ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def _column_type(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")
    if not column:
        raise ArgumentTypeError(f"{text!r} is not of the form COLUMN=TYPE")
    return column, kind


def _names(text: str) -> dict[str, str]:
    return _object(text, lambda name: isinstance(name, str), "texts")


def _labels(text: str) -> dict[str, dict[str, str]]:
    return _object(text, lambda codes: _names(json.dumps(codes)) is not None, "objects")


def _object(text: str, fits: Any, of: str) -> Any:
    try:
        if isinstance(found := json.loads(text), dict) and all(map(fits, found.values())):
            return found
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a JSON object of {of}")

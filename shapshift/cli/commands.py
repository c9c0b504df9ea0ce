"""`shapshift explain` and `shapshift timeline`."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import shapshift
from shapshift.api.files import EXAMPLE_PREFIX, Groups, read_groups, read_paths
from shapshift.cli.arguments import SHIFTED
from shapshift.cli.terminal import progress_line, say
from shapshift.engine.options import Progress
from shapshift.errors import ShapShiftError
from shapshift.report.delimited import factors_csv, timeline_csv
from shapshift.results.figures import FALSE_ALARMS
from shapshift.results.finding import Finding
from shapshift.results.names import Names

if TYPE_CHECKING:
    from shapshift.api.timeline import Timeline

_OPTIONS = (
    *("method", "output", "classes", "cutoff", "features", "weights", "unit", "max_leaves"),
    *("seed", "member", "first_split", "exclude", "keep", "actual", "metric", "total", "per"),
)
_EXPORTS = ("json", "csv", "excel", "html")
_CONNECT_SECONDS = 10


def run(given: Namespace) -> int:
    _check_destinations(given)
    with progress_line() as progress, _cluster(given):
        progress(0, "Reading the files")
        model = given.score
        if given.model:
            model = shapshift.load_model(
                given.model, missing=given.missing, columns=given.model_columns
            )
        return (_explain if given.command == "explain" else _timeline)(given, model, progress)


def _explain(given: Namespace, model: Any, progress: Progress) -> int:
    options = _options(given)
    p, q, split_on = _groups(given, _reading(given, model, options))
    _pass_on_notes([p, q])
    found = shapshift.explain(
        model, p, q, **options, split_on=split_on, match_dates=given.match_dates, progress=progress
    )
    say(found.summary(), wrap=True)
    exports: dict[str, Callable[[], bytes]] = {
        "json": lambda: found.to_json().encode(),
        "csv": lambda: factors_csv(found),
        "excel": found.to_excel,
        "html": lambda: found.to_html().encode(),
    }
    _write(given, exports, progress)
    return _status(found, given.fail_above)


def _groups(given: Namespace, reading: dict[str, Any]) -> Groups:
    has_new = given.new_model or given.new_score
    if given.same_rows and not has_new:
        raise ShapShiftError("--same-rows compares two models. Give --new-model or --new-score.")
    is_one_group = not (given.q or given.p_rule or given.q_rule)
    if has_new and is_one_group and (given.same_rows or not given.p.startswith(EXAMPLE_PREFIX)):
        (table,) = read_paths([given.p], **reading)
        return Groups(table, table, ())
    groups = read_groups(given.p, given.q, p_rule=given.p_rule, q_rule=given.q_rule, **reading)
    return Groups(groups.q, groups.q, ()) if given.same_rows else groups


def _timeline(given: Namespace, model: Any, progress: Progress) -> int:
    options, reference = _options(given), given.reference
    if reference and len(reference) > 2:
        raise ShapShiftError("--reference takes one period, or a first and a last. Give fewer.")
    reference = reference and (reference[0] if len(reference) == 1 else tuple(reference))
    (table,) = read_paths([given.table], **_reading(given, model, options))
    _pass_on_notes([table])
    history = shapshift.timeline(
        model, table, given.time, given.freq, reference, **options, progress=progress
    )
    say(history.summary(), wrap=True)
    for line in ["", *_period_lines(history)]:
        say(line)
    _write(given, {"csv": lambda: timeline_csv(history)}, progress)
    last = next(filter(None, map(history.finding, reversed(range(len(history.index))))))
    return _status(last, given.fail_above)


def _period_lines(history: "Timeline") -> list[str]:
    scale, cells = history.peak.scale, [("period", "rows", "mean", "shift", "")]
    for row in history.periods.itertuples():
        remark = "reference" if row.reference else "clear factor" if row.clear else ""
        shift = "" if row.reference else scale.change(row.shift)
        cells.append((str(row.period), f"{row.rows:,}", scale.level(row.mean), shift, remark))
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    layout = "{{:<{}}}  {{:>{}}}  {{:>{}}}  {{:>{}}}  {{}}".format(*widths)
    return [layout.format(*line).rstrip() for line in cells]


def _reading(given: Namespace, model: Any, options: dict[str, Any]) -> dict[str, Any]:
    needs = model if given.model else options["new_model"] if given.new_model else None
    types = dict(given.type or ())
    return {"model": needs, "sheet": given.sheet, "types": types, "encoding": given.encoding}


def _options(given: Namespace) -> dict[str, Any]:
    options = {name: value for name in _OPTIONS if (value := getattr(given, name)) is not None}
    options["new_model"] = given.new_score
    if given.new_model:
        options["new_model"] = shapshift.load_model(given.new_model, missing=given.missing)
    if given.tree:
        options["tree"] = shapshift.load_explanation(given.tree).tree
    p, q = (given.p_name, given.q_name) if given.command == "explain" else ("P", "Q")
    wording = given.output_name, given.output_unit, given.column_names or {}, given.labels or {}
    return {**options, "names": Names(p, q, *wording)}


def _pass_on_notes(tables: Iterable[Any]) -> None:
    notes = (note for table in tables for note in getattr(table, "attrs", {}).get("notes", ()))
    for note in dict.fromkeys(notes):
        say(f"shapshift: note: {note}", sys.stderr)


def _status(finding: Finding, limit: float | None) -> int:
    if limit is None or finding.p_value >= FALSE_ALARMS or abs(finding.shift) <= limit:
        return 0
    shift = f"The shift to {finding.names.q}, {finding.shift:+.4g},"
    say(f"shapshift: {shift} is clear of noise and larger than {limit:g}.", sys.stderr)
    return SHIFTED


def _check_destinations(given: Namespace) -> None:
    """Before the work, which may be long."""
    read = (getattr(given, name, None) for name in ("p", "q", "table", "model", "new_model"))
    taken = {Path(path).expanduser().resolve() for path in read if path}
    for kind in _EXPORTS:
        if path := getattr(given, kind, None):
            if path.resolve() in taken:
                raise ShapShiftError(f"--{kind} would overwrite '{path}'. Choose another name.")
            if path.is_dir() or not path.parent.is_dir():
                raise ShapShiftError(
                    f"--{kind} cannot write '{path}'. Name a file in a folder that exists."
                )
            taken.add(path.resolve())


def _write(
    given: Namespace, exports: Mapping[str, Callable[[], bytes]], progress: Progress
) -> None:
    for kind, content in exports.items():
        if path := getattr(given, kind):
            progress(1, f"Writing {path}")
            data = content()
            try:
                path.write_bytes(data)
            except OSError as error:
                raise ShapShiftError(
                    f"'{path}' cannot be written: {error.strerror}. Choose another place."
                ) from None


def _cluster(given: Namespace) -> AbstractContextManager[Any]:
    if given.scheduler is None:
        return nullcontext()
    paths = (getattr(given, name, None) for name in ("p", "q", "table"))
    if not any(Path(path).expanduser().is_dir() for path in paths if path):
        raise ShapShiftError(
            "A scheduler's workers read only folders of Parquet files. Give a folder, or leave "
            "out --scheduler."
        )
    try:
        from distributed import Client
    except ImportError:
        raise ShapShiftError("--scheduler needs Dask. Install shapshift[dask].") from None
    try:
        return Client(given.scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError):
        raise ShapShiftError(
            f"No Dask scheduler answers at '{given.scheduler}'. Check the address, which has the "
            "form tcp://host:8786, and that the scheduler is running."
        ) from None

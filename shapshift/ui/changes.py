"""What follows from each change on the Data and Model pages: work in, new work out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from shapshift.engine.options import Progress, Route
from shapshift.errors import ShapShiftError
from shapshift.models.binding import TARGET_ATTRIBUTE, expected_kinds, unnamed_width
from shapshift.models.inputs import WithColumns
from shapshift.results.names import Names
from shapshift.tables.reading import AmbiguousColumn, ColumnType
from shapshift.tables.rules import Suggestion, suggest_rule
from shapshift.ui.data import Data, Source
from shapshift.ui.fitted import Fitted, Recipe, train, training_columns
from shapshift.ui.work import Pending, Subject, Work


def new_files(work: Work, source: Source, progress: Progress) -> Work:
    """Keeps a loaded model or a column of scores, if it fits. Files in doubt wait for the user."""
    try:
        progress(0.3, "Finding the columns' types")
        source = source if source.tables else source.typed()
        fresh = _first_groups(source)
    except ShapShiftError as problem:
        if not isinstance(problem, AmbiguousColumn) and not any(source.contents):
            raise
        return replace(work, pending=Pending(source, problem.with_traceback(None)))
    fitted = work.unordered or work.fitted
    if fitted is None or fitted.recipe is not None:
        return fresh
    if _needs_order(fitted, fresh):
        return replace(fresh, unordered=fitted)
    if work.data is not None and work.data.source.example is not None:
        if fitted.file is None:
            return fresh
        work = Work()  # The example's names and options are not the visitor's.
    try:
        names = replace(work.names, p=fresh.names.p, q=fresh.names.q)
        kept = replace(fresh, options=work.options, names=names)
        kept = replace(kept, new_file=work.new_file, same_rows=work.same_rows)
        return _with_model(kept, fitted, progress)
    except ShapShiftError as problem:
        remark = f"The earlier model was put away, since it does not fit this data. {problem}"
        return replace(fresh, remark=remark)


def _first_groups(source: Source) -> Work:
    if len(source.tables) == 1:
        rule, p_name, q_name = suggest_rule(source.previews[0])
        return Work(Data.of(source, rule), names=Names(p_name, q_name))
    sheets = [file.sheet for file in source.cells]
    stems = [name.rsplit(".", 1)[0] for name in source.files]
    names = next(n for n in (stems, sheets, ["P", "Q"]) if len(set(n) - {None}) == 2)
    return Work(Data.of(source, None), names=Names(str(names[0]), str(names[1])))


def new_groups(work: Work, groups: Suggestion, progress: Progress) -> Work:
    assert work.data is not None
    progress(0.0, "Splitting the table")
    data = Data.of(work.data.source, groups.rule)
    names = replace(work.names, p=groups.p_name, q=groups.q_name)
    return _refitted(replace(work, data=data, names=names), progress, _learnt_from_p(work))


def swapped_files(work: Work, progress: Progress) -> Work:
    assert work.data is not None
    source = work.data.source
    sided = ("files", "tables", "cells", "contents", "distributed")
    source = replace(source, **{name: getattr(source, name)[::-1] for name in sided})
    names = replace(work.names, p=work.names.q, q=work.names.p)
    if work.fitted:
        work = replace(work, fitted=replace(work.fitted, seen=work.fitted.seen[::-1]))
    return _refitted(
        replace(work, data=Data.of(source, None), names=names), progress, _learnt_from_p(work)
    )


def _learnt_from_p(work: Work) -> bool:
    return bool(work.fitted and work.fitted.recipe and work.fitted.recipe.on_p_alone)


def new_type(work: Work, column: str, column_type: ColumnType | None, progress: Progress) -> Work:
    assert work.data is not None
    progress(0.0, "Reading the column again")
    source = work.data.source.with_type(column, column_type).typed()
    fitted = work.fitted
    if fitted and column == (fitted.recipe.target if fitted.recipe else fitted.model):
        work = _without_subject(_without_output(work))
    # A pinned split or a saved tree may speak of the column as it was.
    return _refitted(replace(_retyped(work, source), route=Route()), progress, always=True)


def new_roles(work: Work, weights: str | None, unit: str | None, progress: Progress) -> Work:
    options = replace(work.options, weights=weights, unit=unit)
    return _refitted(replace(work, options=options), progress, weights != work.options.weights)


def put_back(work: Work, keep: Sequence[str], progress: Progress) -> Work:
    """`keep` is all the columns that are in use although they would be set aside."""
    return _refitted(replace(work, options=replace(work.options, keep=keep)), progress)


def _refitted(work: Work, progress: Progress, always: bool = False) -> Work:
    """Trains again if the model was trained here, and should now learn from other columns."""
    fitted = work.fitted
    if work.data is not None and fitted is not None and fitted.recipe is not None:
        features, set_aside = training_columns(work.data, fitted.recipe, work.options)
        if always or features != fitted.features:
            fitted = train(work.data, fitted.recipe, work.options, _part(progress, 0, 0.7))
            work, progress = replace(work, route=Route()), _part(progress, 0.7, 1)
        work = replace(work, fitted=replace(fitted, set_aside=set_aside))
    return work.analysed(progress)


def trained_model(work: Work, recipe: Recipe, progress: Progress) -> Work:
    assert work.data is not None
    fitted = train(work.data, recipe, work.options, _part(progress, 0, 0.7))
    return _with_model(_for_target_of(fitted.model, work), fitted, _part(progress, 0.7, 1))


def other_model(work: Work, model: Any, file: str | None, progress: Progress) -> Work:
    """A loaded model, or the name of a column of scores."""
    if _needs_order(fitted := Fitted(model, file), work):
        return replace(work, unordered=fitted)
    return _with_model(_for_target_of(model, work), fitted, progress)


def _needs_order(fitted: Fitted, work: Work) -> bool:
    return bool(work.data and unnamed_width(fitted.model, work.data.shared_columns))


def ordered_model(work: Work, columns: Sequence[str], progress: Progress) -> Work:
    assert work.unordered is not None
    model = WithColumns(work.unordered.model, tuple(columns))
    return other_model(work, model, work.unordered.file, progress)


def _for_target_of(model: Any, work: Work) -> Work:
    """Another model of the same target keeps the output and its name. Not all have a margin."""
    old, new = (
        getattr(m, TARGET_ATTRIBUTE, None) for m in (work.fitted and work.fitted.model, model)
    )
    is_same = old and new and old["name"] == new["name"]
    return (
        work
        if is_same and work.options.output != "margin"
        else _without_subject(_without_output(work))
    )


def _with_model(work: Work, fitted: Fitted, progress: Progress) -> Work:
    if work.data is not None and fitted.file is not None:
        work = _retyped(work, work.data.source.for_model(expected_kinds(fitted.model)))
    options, outcome = work.options, fitted.recipe.target if fitted.recipe else fitted.model
    columns = set(work.data.shared_columns if work.data else ())
    options = replace(
        options,
        keep=[name for name in options.keep if name in columns and name != outcome],
        exclude=[name for name in options.exclude if name in columns],
    )
    work = replace(work, fitted=fitted, options=options, route=Route(), remark=None, unordered=None)
    return work.analysed(progress)


def _retyped(work: Work, source: Source) -> Work:
    """The same rule on the table as now typed, unless the rule's own columns have changed."""
    data = work.data
    assert data is not None
    if source is data.source:
        return work
    if all(source.kinds.get(column) == data.source.kinds[column] for column in data.split_on):
        return replace(work, data=Data.of(source, data.rule))
    wanted = {column.casefold() for column in data.split_on}
    columns = [column for column in source.kinds if column.casefold() in wanted]
    rule, p_name, q_name = suggest_rule(source.previews[0][columns or list(source.kinds)])
    return replace(work, data=Data.of(source, rule), names=replace(work.names, p=p_name, q=q_name))


def new_output(
    work: Work, output: str, classes: Any, cutoff: float | None, progress: Progress
) -> Work:
    options = replace(work.options, output=output, classes=classes or None, cutoff=cutoff)
    return replace(_without_output(work), options=options).analysed(progress)


def new_subject(work: Work, subject: Subject, progress: Progress) -> Work:
    """What is explained of the output: its mean, its total, its errors, or another model's."""
    asked = {
        name: getattr(subject, name) for name in ("actual", "metric", "total", "per", "new_model")
    }
    keep = [name for name in work.options.keep if name != subject.actual]
    options = replace(work.options, **asked, keep=keep)
    work = replace(work, options=options, new_file=subject.new_file, same_rows=subject.same_rows)
    # Saved subgroups, or a model's own tree, would have nothing to say of behaviour.
    first = work.route.first_split if work.route.first_split != subject.actual else None
    return replace(work, route=Route(first_split=first)).analysed(progress)


def matched_dates(work: Work, match_dates: bool, progress: Progress) -> Work:
    return replace(work, options=replace(work.options, match_dates=match_dates)).analysed(progress)


def _without_subject(work: Work) -> Work:
    options = replace(work.options, actual=None, metric=None, total=False, per=None, new_model=None)
    return replace(work, options=options, new_file=None, same_rows=False)


def _without_output(work: Work) -> Work:
    """The output's name and unit go with it: they would describe another number."""
    names = replace(work.names, output=None, unit=None)
    options = replace(work.options, output="auto", classes=None, cutoff=None)
    return replace(work, options=options, names=names)


def _part(progress: Progress, start: float, end: float) -> Progress:
    return lambda fraction, text: progress(start + (end - start) * fraction, text)

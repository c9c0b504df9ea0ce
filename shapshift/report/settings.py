"""What was compared and how, as labelled lines for a report."""

from shapshift.results.finding import Finding
from shapshift.results.story import why_set_aside
from shapshift.tables.writing import counted

_METHODS = {
    "search": "A search for the columns and the subgroups' shares that changed",
    "tree": "The model's own tree",
    "ensemble": "The model's tree that leaves the least unexplained",
    "pruned": "The model's own tree, cut down",
    "kernel": "The model's own tree, with values estimated by Kernel SHAP",
    "surrogate": "A tree grown to leave little unexplained",
    "naive": "A tree grown to fit the predictions",
    "given": "The subgroups of an earlier explanation",
}
_REGIMES = {
    "estimated": "Estimated, by matching rows on the columns that may define subgroups",
    "models": "Measured, by scoring every row with both models",
    "input": "Measured, by scoring every row as a member of each group",
}
_OPTIONS = {
    "output": "Output",
    "classes": "Classes of interest",
    "cutoff": "Cutoff",
    "features": "Columns allowed",
    "weights": "Row weights",
    "unit": "Rows grouped by",
    "exclude": "Columns ruled out",
    "keep": "Columns put back",
    "split_on": "Groups defined by",
    "first_split": "First split",
    "max_leaves": "Most subgroups",
    "seed": "Random seed",
    "time": "Date column",
    "actual": "Outcome",
    "metric": "Metric",
    "per": "Per",
}
_NAMING_COLUMNS = (
    "features",
    "weights",
    "unit",
    "exclude",
    "keep",
    "split_on",
    "time",
    "actual",
    "per",
)


def settings(finding: Finding) -> list[tuple[str, str]]:
    setting, names, rows = finding.setting, finding.names, finding.figures.rows[:, 0]
    member = "" if finding.member is None else f" (tree {finding.member})"
    lines = [
        ("Reference (P)", f"{names.p}: {counted(rows[0], 'row')}"),
        ("Comparison (Q)", f"{names.q}: {counted(rows[1], 'row')}"),
        ("Model", setting.model),
        ("Explained", finding.output_name),
        ("Subgroups from", _METHODS.get(finding.method, finding.method) + member),
        ("Factors", f"{len(finding.every_factor):,}"),
    ]
    if regime := finding.extras.regime:
        lines.append(("Behaviour", _REGIMES[regime]))
    if setting.mismatch and setting.mismatch.means is None:
        lines.append(("Dates compared", setting.mismatch.shared))
    for option, label in _OPTIONS.items():
        if option in setting.options:
            given = setting.options[option]
            items = map(str, given if isinstance(given, list | tuple) else [given])
            items = map(names.column, items) if option in _NAMING_COLUMNS else items
            lines.append((label, ", ".join(items)))
    return lines + [
        ("Set aside", f"{names.column(aside.column)} {why_set_aside(aside, names)}")
        for aside in setting.set_aside
        if aside.column not in setting.options.get("split_on", ())
    ]

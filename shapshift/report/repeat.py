"""The command and the Python that repeat an analysis."""

import json
import math
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from shapshift.results.names import Names

_NAME_FLAGS = {
    "p": "p-name",
    "q": "q-name",
    "output": "output-name",
    "unit": "output-unit",
    "columns": "column-names",
    "labels": "labels",
}
_WIDTH = 88


@dataclass(frozen=True, kw_only=True)
class Run:
    """An analysis in terms of files."""

    tables: tuple[str, ...]
    p_rule: str | None = None
    q_rule: str | None = None
    sheets: tuple[str, ...] = ()  # one for each table, "" where it has no choice
    encodings: tuple[str, ...] = ()  # likewise
    types: Mapping[str, str] = field(default_factory=dict)
    model: str | None = None  # a file; or else
    score: str | None = None  # a column
    model_columns: tuple[str, ...] = ()  # for a file that records no names
    new_model: str | None = None  # the same two for a new model
    new_score: str | None = None
    same_rows: bool = False  # Q's, for both models
    tree: str | None = None  # a saved explanation
    options: Mapping[str, Any] = field(default_factory=dict)  # explain's, without split_on
    names: Names = field(default_factory=Names)


def command(run: Run) -> str:
    """For a POSIX shell."""
    flags = {
        "p-rule": run.p_rule,
        "q-rule": run.q_rule,
        "sheet": list(run.sheets),
        "encoding": list(run.encodings),
        "type": [f"{column}={kind}" for column, kind in run.types.items()],
        "model": run.model,
        "model-columns": list(run.model_columns),
        "score": run.score,
        "new-model": run.new_model,
        "new-score": run.new_score,
        "same-rows": run.same_rows or None,
        "tree": run.tree,
        **{name.replace("_", "-"): value for name, value in run.options.items()},
        **{_NAME_FLAGS[name]: value for name, value in _given_names(run.names).items()},
    }
    tables = (shlex.quote(f"./{name}" if name.startswith("-") else name) for name in run.tables)
    lines = [" ".join(["shapshift explain", *tables])]
    for flag, value in flags.items():
        for part in _flag(flag, value):
            if len(lines[-1]) + len(part) < _WIDTH:
                lines[-1] += f" {part}"
            else:
                lines.append(f"    {part}")
    return " \\\n".join(lines)


def _flag(flag: str, value: Any) -> list[str]:
    if value is True:
        return [f"--{flag}"]
    if isinstance(value, Mapping):
        value = json.dumps(value, ensure_ascii=False)
    texts = [
        str(item) for item in (value if isinstance(value, list) else [value]) if item is not None
    ]
    if flag == "type" or any(text.startswith("-") for text in texts):
        return [f"--{flag}={shlex.quote(text)}" for text in texts]
    return [f"--{flag} {shlex.join(texts)}"] if texts else []


def python(run: Run) -> str:
    reading = {"p_rule": run.p_rule, "q_rule": run.q_rule, "sheet": list(run.sheets) or None}
    reading["encoding"] = list(run.encodings) or None
    reading_arguments = _keywords({**reading, "types": dict(run.types) or None})
    arguments = [
        "model",
        "groups.q" if run.same_rows else "groups.p",
        "groups.q",
        *_keywords(run.options),
    ]
    if run.new_model or run.new_score:
        loaded = f"shapshift.load_model({_literal(run.new_model)})"
        arguments.append(f"new_model={loaded if run.new_model else _literal(run.new_score)}")
    if len(run.tables) == 1 and not run.same_rows:
        arguments.append("split_on=groups.split_on")
    if run.tree:
        arguments.append(f"tree=shapshift.load_explanation({_literal(run.tree)}).tree")
    lines = ["import shapshift", ""]
    if run.model is None:
        lines.append(f"model = {_literal(run.score)}  # the column of scores")
    else:
        loading = [_literal(run.model), *_keywords({"columns": list(run.model_columns) or None})]
        lines.append(_call("model = shapshift.load_model", loading))
        reading_arguments.append("model=model")
    tables = map(_literal, run.tables)
    lines.append(_call("groups = shapshift.read_groups", [*tables, *reading_arguments]))
    if names := _given_names(run.names):
        lines.append(_call("names = shapshift.Names", _keywords(names)))
        arguments.append("names=names")
    lines.append(_call("explanation = shapshift.explain", arguments))
    return "\n".join([*lines, "print(explanation.summary())"])


def _given_names(names: Names) -> dict[str, Any]:
    given = {each.name: getattr(names, each.name) for each in fields(Names)}
    given["columns"] = {old: new for old, new in names.columns.items() if new != old}
    return {name: own for name, own in given.items() if own and own != getattr(Names(), name)}


def _keywords(values: Mapping[str, Any]) -> list[str]:
    return [f"{name}={_literal(value)}" for name, value in values.items() if value is not None]


def _literal(value: Any) -> str:
    if isinstance(value, Mapping):
        items = [f"{_literal(key)}: {_literal(item)}" for key, item in value.items()]
        return _call("", items, "{}", _WIDTH - 16)
    if isinstance(value, list):
        return _call("", [*map(_literal, value)], "[]", _WIDTH - 16)
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def _call(start: str, items: list[str], brackets: str = "()", width: int = _WIDTH) -> str:
    inside = ", ".join(items)
    if len(start) + len(inside) + 2 > width or "\n" in inside:
        inside = "".join(f"\n{item}," for item in items).replace("\n", "\n    ") + "\n"
    return f"{start}{brackets[0]}{inside}{brackets[1]}"

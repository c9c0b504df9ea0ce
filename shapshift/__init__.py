"""Why a model's mean prediction moved between two data sets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shapshift.errors import ShapShiftError

if TYPE_CHECKING:
    from shapshift.api.explain import explain
    from shapshift.api.explanation import Explanation, load_explanation
    from shapshift.api.features import TreeExplainer, tree_shap
    from shapshift.api.files import read_groups
    from shapshift.api.timeline import Timeline, timeline
    from shapshift.models.loading import load_model
    from shapshift.results.names import Names
    from shapshift.tables.reading import read_table

# Imported on first use, so that `import shapshift` and `--help` answer at once.
_HOMES = {
    "Explanation": "api.explanation",
    "Names": "results.names",
    "Timeline": "api.timeline",
    "TreeExplainer": "api.features",
    "explain": "api.explain",
    "load_explanation": "api.explanation",
    "load_model": "models.loading",
    "read_groups": "api.files",
    "read_table": "tables.reading",
    "timeline": "api.timeline",
    "tree_shap": "api.features",
}

__all__ = [
    "Explanation",
    "Names",
    "ShapShiftError",
    "Timeline",
    "TreeExplainer",
    "explain",
    "load_explanation",
    "load_model",
    "read_groups",
    "read_table",
    "timeline",
    "tree_shap",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'shapshift' has no attribute {name!r}")
    return getattr(import_module(f"shapshift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

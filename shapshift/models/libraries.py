"""The model libraries, which are imported only when a model needs them."""

import re
import sys
from importlib import import_module
from typing import Any

from shapshift.errors import ShapShiftError
from shapshift.models.functions import first_line

Version = tuple[int, ...]


def optional_library(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ShapShiftError(
            f"This model needs {module}, which is not installed. Install it with: "
            f"pip install {'onnx onnxruntime' if 'onnx' in module else module}"
        ) from None
    except (OSError, ValueError) as error:  # XGBoost and LightGBM load their native code on import.
        remedy = "On macOS it needs OpenMP: brew install libomp"
        raise ShapShiftError(
            f"{module} is installed, but does not start: {first_line(error)}. "
            + (remedy if sys.platform == "darwin" else "Install it again.")
        ) from error


def installed(library: str) -> Version:
    """Its version, by the name under which pip knows it."""
    text = optional_library({"scikit-learn": "sklearn"}.get(library, library)).__version__
    return tuple(map(int, re.findall(r"\d+", text)[:3]))

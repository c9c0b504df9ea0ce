"""The library versions that saved a model file, and what to do if they are not installed."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from shapshift.errors import ShapShiftError
from shapshift.models.functions import first_line
from shapshift.models.libraries import Version, installed
from shapshift.models.parts import parts_of
from shapshift.models.readers.base import is_a

Saved = Mapping[str, Version]  # by the name under which pip knows the library

SAVED_ATTRIBUTE = "shapshift_saved_with"
OLDEST: Saved = {"scikit-learn": (1, 5), "xgboost": (2, 0)}  # as in pyproject.toml
# From these versions on, a library has no build for Python 3.11.
_NEEDS_NEW_PYTHON: Saved = {"scikit-learn": (1, 10), "xgboost": (3, 3)}
_FIRST_SCIKIT_FOR = {(3, 13): (1, 5, 2), (3, 14): (1, 7, 2)}  # by Python

_SCIKIT = re.compile(rb"_sklearn_version.{1,600}?(\d+)\.(\d+)\.(\d+)", re.DOTALL)
_XGBOOST_TEXT = re.compile(rb'"version"\s*:\s*\[\s*(\d+),\s*(\d+),\s*(\d+)\s*\]')
_XGBOOST_BINARY = re.compile(rb"\x07version\[#L\x00{7}\x03[iU](.)[iU](.)[iU](.)", re.DOTALL)
_UNPACKERS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x78": zlib.decompress,
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"\x5d\x00\x00": lzma.decompress,
}


def saved_versions(data: bytes) -> Saved:
    """Found in the bytes, since a file from another version may not load far enough to tell."""
    found: dict[str, Version] = {}
    with suppress(Exception):  # A damaged file is for its parser to report.
        for content in _unpacked(data):
            if match := _SCIKIT.search(content):
                found["scikit-learn"] = tuple(map(int, match.groups()))
            if b"learner_model_param" in content:
                texts = (tuple(map(int, x)) for x in _XGBOOST_TEXT.findall(content))
                binaries = (tuple(map(ord, x)) for x in _XGBOOST_BINARY.findall(content))
                if newest := max([*texts, *binaries, found.get("xgboost", ())]):
                    found["xgboost"] = newest
    return found


def _unpacked(data: bytes) -> Iterator[bytes]:
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield from (archive.read(x) for x in archive.namelist() if not x.endswith(".npy"))
    else:
        yield next((unpack(data) for x, unpack in _UNPACKERS.items() if data.startswith(x)), data)


def refuse_newer(name: str, saved: Saved) -> None:
    """XGBoost loads a later version's model without complaint, and may predict wrongly."""
    if "xgboost" in saved and saved["xgboost"][:2] > installed("xgboost")[:2]:
        raise _mismatch(name, {"xgboost": saved["xgboost"]})


def remember(model: Any, name: str, saved: Saved) -> None:
    """Note the versions on a loaded model, which may yet fail when it predicts."""
    # Before 1.4 a classifier's leaves held counts, which later versions take for probabilities.
    if saved.get("scikit-learn", (1, 4)) < (1, 4) and any(
        is_a(part, "sklearn.tree", "DecisionTreeClassifier") for part in parts_of(model)
    ):
        raise _mismatch(name, saved)
    if _differing(saved):
        with suppress(AttributeError):
            setattr(model, SAVED_ATTRIBUTE, (name, dict(saved)))


def other_version(name: str, saved: Saved) -> ShapShiftError | None:
    """The refusal of a file that has failed, if other versions saved it."""
    differing = _differing(saved)
    return _mismatch(name, differing) if differing else None


def advice_after(
    failure: BaseException | None, remembered: tuple[str, Saved] | None
) -> ShapShiftError | None:
    """For a model that failed to predict. Bad rows raise ValueError; missing parts do not."""
    if not isinstance(failure, AttributeError | TypeError | KeyError):
        return None
    if remembered:
        return other_version(*remembered)
    if not is_a(getattr(failure, "obj", None), "sklearn.base", "BaseEstimator"):
        return None
    return ShapShiftError(
        f"The model failed: {first_line(failure)}. It may have been saved by another scikit-learn "
        f"than this {_written(installed('scikit-learn'))}. Open its file with "
        "shapshift.load_model, which tells the version to install."
    )


def _differing(saved: Saved) -> Saved:
    return {name: own for name, own in saved.items() if own[:2] != installed(name)[:2]}


def _mismatch(name: str, saved: Saved) -> ShapShiftError:
    theirs = " and ".join(f"{library} {_written(own)}" for library, own in saved.items())
    ours = " and ".join(_written(installed(library)) for library in saved)
    cause = f"'{name}' was saved with {theirs}, and does not work under the installed {ours}."
    if any(own < OLDEST[library] for library, own in saved.items()):
        return ShapShiftError(
            f"{cause} ShapShift does not run beside a version so old. Where the model does work, "
            "add its predictions to the table, and use that column; or export it to ONNX."
        )
    pins = " ".join(f"{library}=={_written(own)}" for library, own in saved.items())
    if not all(_has_build(library, own) for library, own in saved.items()):
        cause += " That has no build for this Python, so first install ShapShift under Python 3.12."
    return ShapShiftError(f"{cause} Install what saved it: pip install {pins}")


def _has_build(library: str, version: Version) -> bool:
    python = sys.version_info[:2]
    if python < (3, 12):
        return version < _NEEDS_NEW_PYTHON[library]
    firsts = (first for since, first in _FIRST_SCIKIT_FOR.items() if python >= since)
    return library != "scikit-learn" or version >= max(firsts, default=())


def _written(version: Version) -> str:
    return ".".join(map(str, version))

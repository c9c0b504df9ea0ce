"""Models from files, and a model as a file.

Native parsers can crash or hang on a damaged file, so a process of its own opens each one first.
"""

import io
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from shapshift.errors import ShapShiftError
from shapshift.models.formats import MAX_MODEL_BYTES as MAX_MODEL_BYTES
from shapshift.models.formats import check_size, damaged, format_of, parse
from shapshift.models.functions import first_line
from shapshift.models.inputs import WithColumns
from shapshift.models.libraries import optional_library
from shapshift.models.versions import other_version, refuse_newer, remember, saved_versions

REFUSED = 3  # the trial's exit code when it has printed a reason

_TRIAL_SECONDS = 60  # and one more for each megabyte


class PickleRefused(ShapShiftError):
    """`command` is the line of Python that converts the file; the message ends with it."""

    def __init__(self, name: str) -> None:
        # skops cannot save the distributions that a randomised search holds.
        self.command = (
            f"import joblib, skops.io; m = joblib.load({name!a}); "
            "skops.io.dump(getattr(m, 'best_estimator_', m), 'model.skops')"
        )
        self.reason = (
            f"'{name}' is a pickle or joblib file, which can run code, so it is not accepted as "
            "an upload. If you trust it, convert it in Python and upload the result:"
        )
        super().__init__(f"{self.reason} {self.command}")


def load_model(
    path: str | os.PathLike[str],
    *,
    missing: float | None = None,
    columns: Sequence[str] | None = None,
) -> Any:
    """The model in a file on your own disk. Pickle and joblib files run code: trust them first.

    `missing` is the value that stood for a missing one in training, which XGBoost's files omit.
    `columns` are the table's that a model trained without names takes, in its order.
    """
    if columns is not None:
        names = [columns] if isinstance(columns, str) else columns
        return WithColumns(load_model(path, missing=missing), tuple(map(str, names)))
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            if format_of(file.read(4096)) == "pickle":
                return _unpickled(path)
        check_size(path.stat().st_size, path.name)
        data = path.read_bytes()
    except OSError as error:
        raise ShapShiftError(
            f"'{path}' cannot be read: {error.strerror}. Check the path."
        ) from None
    return load_upload(data, path.name, missing=missing)


def load_upload(data: bytes, name: str, *, missing: float | None = None) -> Any:
    """The model in a file from someone else. Its content decides its format, never its name."""
    check_size(len(data), name)
    kind = format_of(data[:4096])
    if kind == "pickle":
        raise PickleRefused(name)
    if kind is None:
        raise ShapShiftError(
            f"'{name}' is not a model file that ShapShift knows. Use skops, XGBoost JSON or UBJ, "
            "LightGBM text, CatBoost's cbm, or ONNX."
        )
    with ThreadPoolExecutor(1) as pool:
        trial = pool.submit(_try_elsewhere, data, name)
        # Importing takes longer than anything else, here as in the trial, so both do it at once.
        with suppress(ShapShiftError):
            optional_library({"skops": "skops.io", "onnx": "onnxruntime"}.get(kind, kind))
        trial.result()
    return parse(data, name, missing)


def model_bytes(estimator: Any) -> bytes:
    """The content of a .skops file that `load_upload` and `load_model` take."""
    import skops.io

    buffer = io.BytesIO()
    skops.io.dump(estimator, buffer, compression=zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _unpickled(path: Path) -> Any:
    import joblib

    saved = saved_versions(path.read_bytes())
    refuse_newer(path.name, saved)
    try:
        model = joblib.load(path)
    except Exception as error:
        # A class of the user's own is no library's fault.
        is_users = re.search(r"'__main__'|No module named '(?!sklearn|xgboost|_loss)", str(error))
        raise (None if is_users else other_version(path.name, saved)) or ShapShiftError(
            f"'{path.name}' cannot be loaded: {first_line(error)}. Check that the file is whole, "
            "and install the libraries and versions that saved it."
        ) from error
    remember(model, path.name, saved)
    return model


def _try_elsewhere(data: bytes, name: str) -> None:
    command = [sys.executable, "-P", "-m", "shapshift.models.trial", ascii(name)]
    # From a checkout the package is found only through this process's path.
    paths = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    try:
        trial = subprocess.run(
            command,
            input=data,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **threads, "PYTHONPATH": paths},
            timeout=_TRIAL_SECONDS + len(data) / 1e6,
        )
    except subprocess.TimeoutExpired:
        raise damaged(name, "it did not finish loading") from None
    if trial.returncode == REFUSED:
        raise ShapShiftError(trial.stdout.decode())
    if trial.returncode:
        raise damaged(name, "its library crashed on it")

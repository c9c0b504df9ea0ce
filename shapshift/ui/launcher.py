"""Start the dashboard, perhaps with tables and a model from the user's own disk."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from streamlit.web import cli

from shapshift.api.files import EXAMPLE_PREFIX, read_paths, sample_of
from shapshift.engine.inputs import is_distributed
from shapshift.engine.options import no_progress
from shapshift.errors import ShapShiftError
from shapshift.home import APP_HOME
from shapshift.models.loading import load_model
from shapshift.ui import changes
from shapshift.ui.data import Source
from shapshift.ui.fitted import Fitted
from shapshift.ui.opening import OPENING
from shapshift.ui.work import Work


def launch(tables: Sequence[Path], model: Path | None, score: str | None, port: int | None) -> None:
    """Serves until interrupted. Input that is refused raises before the server starts."""
    if tables or model or score:
        print("Loading. The first start also compiles, which takes a little while.", flush=True)
        work = opening_work(tables, model, score)
        OPENING.make = lambda: work
    flags = [] if port is None else ["--server.port", str(port)]
    cli.main(["run", str(APP_HOME / "app.py"), *flags], "streamlit", standalone_mode=False)


def opening_work(tables: Sequence[Path], model: Path | None, score: str | None) -> Work:
    if score and not tables:
        raise ShapShiftError("A column of scores needs a table. Name the file too.")
    estimator, file = (load_model(model), Path(model).name) if model else (score, None)
    work = changes.new_files(Work(), _source(tables), no_progress) if tables else Work()
    if estimator is None:
        return work
    if work.data is None:  # The model waits for an upload, or for an answer on a column's type.
        return replace(work, fitted=Fitted(estimator, file))
    return changes.other_model(work, estimator, file, no_progress)


def _source(tables: Sequence[Path]) -> Source:
    paths = [Path(path).expanduser() for path in tables]
    names = tuple(path.resolve().name for path in paths)
    if not any(path.is_dir() or str(path).startswith(EXAMPLE_PREFIX) for path in paths):
        return Source.read(list(zip(names, paths, strict=True)))
    whole = read_paths(list(map(str, paths)))
    distributed = tuple(whole) if any(map(is_distributed, whole)) else ()
    return Source(names, tuple(map(sample_of, whole)), distributed=distributed)

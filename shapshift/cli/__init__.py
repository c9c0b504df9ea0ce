"""The `shapshift` command. Nothing heavy is imported until the arguments have been read."""

import atexit
import gc
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence

from shapshift.cli.arguments import REFUSED, parse
from shapshift.cli.terminal import say
from shapshift.errors import ShapShiftError

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(
                f"shapshift: note: {message}", sys.stderr
            )
            return _run(parse(arguments))
    except ShapShiftError as error:
        say(f"shapshift: error: {error}", sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        return _INTERRUPTED


def _run(given: Namespace) -> int:
    if given.command == "app":
        from shapshift.ui.launcher import launch

        launch(given.tables, given.model, given.score, given.port)
        return 0
    # numba's registries are a great many objects that live to the end. Collecting them over and
    # over, and again at exit, would take a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from shapshift.cli.commands import run

    return run(given)

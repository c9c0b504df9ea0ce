"""The work that a new visitor finds, prepared while the server starts."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from numba.core import event

from shapshift.tables.examples import LOANS
from shapshift.ui.examples import example_work
from shapshift.ui.work import Work

COMPILING = "Compiling for this computer. This happens on the first start only."


class Opening(event.Listener):
    """Listens for numba's compiler, which a start from the disk cache never calls."""

    def __init__(self) -> None:
        self.make: Callable[[], Work] = lambda: example_work(LOANS)
        self.ready: Future[Work] = Future()
        self.fraction, self.text = 0.1, "Preparing the example"
        self._begun = threading.Lock()

    def begin(self) -> None:
        if self._begun.acquire(blocking=False):
            threading.Thread(target=self._prepare, name="shapshift-opening", daemon=True).start()

    def _prepare(self) -> None:
        try:
            with event.install_listener("numba:compile", self):
                work = self.make()
                if work.explanation is not None:  # The first chart takes Plotly's set-up with it.
                    work.explanation.waterfall().to_json()
                    _ = work.explanation.verdict
            self.ready.set_result(work)
        except Exception as error:
            self.ready.set_exception(error)

    def on_start(self, compiling: event.Event) -> None:
        self.text = COMPILING

    def on_end(self, compiling: event.Event) -> None:
        self.fraction += (1 - self.fraction) * 0.03  # How many kernels remain is unknown.


OPENING = Opening()

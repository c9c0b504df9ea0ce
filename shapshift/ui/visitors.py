"""Every visitor's workspace: idle ones expire, and together they stay within a memory budget."""

import os
import threading
import time
from collections.abc import Callable

import psutil

from shapshift.errors import ShapShiftError
from shapshift.ui.footprint import footprint
from shapshift.ui.work import Work
from shapshift.ui.workspace import Workspace

_AWAY_SECONDS = 15 * 60  # Work that was used more recently is never dropped for someone else's.


class Visitors:
    def __init__(self, budget: float, idle_seconds: float) -> None:
        self.budget, self.idle_seconds = budget, idle_seconds
        self._spaces: dict[str, Workspace] = {}
        self._lock = threading.RLock()

    @staticmethod
    def from_environment() -> "Visitors":
        gigabytes = os.environ.get("SHAPSHIFT_MEMORY_GB", psutil.virtual_memory().total / 2e9)
        minutes = os.environ.get("SHAPSHIFT_IDLE_MINUTES", 240)
        return Visitors(float(gigabytes) * 1e9, float(minutes) * 60)

    def __contains__(self, token: str) -> bool:
        return token in self._spaces

    def workspace(self, token: str, start: Callable[[], Work]) -> Workspace:
        # No lock: a click must not wait while another visitor's memory is counted.
        space = self._spaces.get(token)
        if space is None:
            space = self._spaces.setdefault(token, Workspace(start(), self._admit))
        space.last_seen = time.monotonic()
        return space

    def forget(self, token: str) -> None:
        if space := self._spaces.pop(token, None):
            space.work = Work()  # An open tab's widgets may still refer to the workspace.

    def sweep(self) -> None:
        with self._lock:
            for token in self._idle_for(self.idle_seconds):
                self.forget(token)
            self._make_room(None, Work(), 0)

    def require_room(self, space: Workspace, size: float) -> None:
        """Before `size` bytes are spent on work that will replace the visitor's."""
        self._admit(space, Work(), size)

    def _admit(self, space: Workspace, work: Work, more: float = 0) -> None:
        with self._lock:
            if footprint(work) + more > self.budget:
                raise ShapShiftError(
                    f"That needs more than the {self.budget / 1e9:.3g} GB of memory that ShapShift "
                    "may use. Use fewer rows or columns, or raise SHAPSHIFT_MEMORY_GB."
                )
            if not self._make_room(space, work, more):
                raise ShapShiftError(
                    "Other visitors' work fills the server's memory. Try again in a while, or use "
                    "fewer rows or columns."
                )

    def _make_room(self, space: Workspace | None, work: Work, more: float) -> bool:
        """Drops what can be computed again, and then the work of those longest away."""
        others = {
            token: other for token, other in self._spaces.copy().items() if other is not space
        }
        away = [token for token in self._idle_for(_AWAY_SECONDS) if token in others]

        def fits(without: list[str]) -> bool:
            kept = [other.work for token, other in others.items() if token not in without]
            return footprint([work, *kept]) + more <= self.budget

        if fits([]):
            return True
        for other in others.values():
            other.work.memo.clear()
        if not fits(away):
            return False
        for token in away:
            if fits([]):
                break
            self.forget(token)
        return True

    def _idle_for(self, seconds: float) -> list[str]:
        """Longest first."""
        seen = {token: space.last_seen for token, space in self._spaces.copy().items()}
        limit = time.monotonic() - seconds
        return sorted((token for token in seen if seen[token] < limit), key=seen.__getitem__)


VISITORS = Visitors.from_environment()

"""Every visitor's workspace, found by a cookie."""

from shapshift.tables.examples import LOANS
from shapshift.ui.examples import example_work
from shapshift.ui.workspace import Workspace


class Visitors:
    def __init__(self) -> None:
        self._spaces: dict[str, Workspace] = {}

    def workspace(self, token: str) -> Workspace:
        if token not in self._spaces:
            self._spaces[token] = Workspace(example_work(LOANS))
        return self._spaces[token]


VISITORS = Visitors()

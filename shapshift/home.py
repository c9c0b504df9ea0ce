"""Where the dashboard's own files are: inside the package in a wheel, else in the repository."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

APP_HOME = _PACKAGE / "_app" if (_PACKAGE / "_app").exists() else _PACKAGE.parent
ASSETS = APP_HOME / "assets"

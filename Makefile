# Each target does its own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-browser lint

run: .venv/installed-app
	$(BIN)/streamlit run app.py

test: .venv/installed-dev
	$(BIN)/python -m pytest -n auto --dist loadfile

test-browser: .venv/installed-dev
	command -v chromium || $(BIN)/playwright install chromium
	$(BIN)/python -m pytest -m browser

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# uv installs the same packages as pip in a fraction of the time.
$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed-app: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --compile-bytecode --python $(BIN)/python -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --compile-bytecode --python $(BIN)/python -e ".[dev]"
	touch $@

# Each target does its own set-up, in .venv.
PYTHON ?= python3
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15
VERSION_TESTS ?= tests/models tests/tables
BIN := .venv/bin
# uv installs the same packages as pip in a fraction of the time.
INSTALL := $(BIN)/uv pip install --compile-bytecode
# XGBoost's build without GPU code is a hundredth of the size. macOS has no other.
ifneq ($(shell uname),Darwin)
INSTALL := echo xgboost | $(INSTALL) --excludes /dev/stdin xgboost-cpu
endif

.PHONY: run test test-browser test-versions test-oldest test-newest lint

run: .venv/installed-app
	$(BIN)/streamlit run app.py

test: .venv/installed-dev
	$(BIN)/python -m pytest -n auto --dist loadfile

test-browser: .venv/installed-dev
	command -v chromium || $(BIN)/playwright install chromium
	$(BIN)/python -m pytest -m browser

test-versions: test-oldest test-newest

# Each keeps its kernels apart, or the environments' numbas would overwrite each other's.
test-oldest test-newest: test-%: .venv/%/installed
	NUMBA_CACHE_DIR=.venv/$*/kernels .venv/$*/bin/python -m pytest -p no:cacheprovider $(VERSION_TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed-app: pyproject.toml | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python -e ".[dev]"
	touch $@

.venv/oldest/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --clear --python $(OLDEST_PYTHON) $(@D)
	$(BIN)/uv pip compile --quiet --python $(@D) --resolution lowest-direct pyproject.toml \
		--extra lightgbm --extra catboost --extra onnx --extra dask --output-file $(@D)/floors.txt
	$(BIN)/uv pip install --python $(@D) -r $(@D)/floors.txt -e ".[test-core]" skl2onnx
	touch $@

# CatBoost and ONNX Runtime lag behind a new Python, so their tests are skipped here.
.venv/newest/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --clear --python $(NEWEST_PYTHON) $(@D)
	$(BIN)/uv pip install --python $(@D) -e ".[lightgbm,dask,test-core]"
	touch $@

# Each target installs what it needs into .venv first.
PYTHON ?= python3
BIN := .venv/bin
# The tests start Python many times, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-browser test-windows sweep lint lint-page protos

demo: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python tools/demo.py

test: .venv/installed
	$(BIN)/python -m pytest -n 2

test-all: .venv/installed
	$(BIN)/python -m pytest -m ""

# The report in Chromium, which must be on the PATH or named by BROWSER_PATH.
test-browser: .venv/installed
	$(BIN)/python -m pip install -q -e ".[browser]"
	$(BIN)/python -m pytest -m browser

# The tests of files, locks, signals and commands. WINDOWS_PYTHON is a script that runs Windows'
# Python under Wine, with the test dependencies installed. Wine needs a pipe to write to.
test-windows: SHELL := bash -o pipefail
test-windows:
	$(or $(WINDOWS_PYTHON),$(error Give WINDOWS_PYTHON=PATH)) -m pytest \
		tests/test_files.py tests/engine/test_signals.py tests/engine/test_faults.py \
		tests/runs tests/cli 2>&1 | cat

# PEER is the Python of an installation of TF1's trainer.
sweep: .venv/installed
	$(BIN)/python -m tools.sweep $(PEER)

lint: .venv/installed
	$(BIN)/python -m pip install -q -e ".[lint]"
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The report's JavaScript and CSS. It needs Node.js.
lint-page:
	npx --yes @biomejs/biome@2.6.12 check --error-on-warnings

# An old compiler, so that the generated code loads on the oldest protobuf that we allow.
# It has wheels for Python 3.10 to 3.12.
protos:
	$(PYTHON) -m venv .venv-protoc
	.venv-protoc/bin/python -m pip install -q grpcio-tools==1.59.5 "setuptools<80"
	.venv-protoc/bin/python tools/compile_protos.py
	.venv-protoc/bin/python -m tools.field_reference

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -e ".[test]"
	@# Its requirements would put the desktop's OpenCV over the headless one.
	$(BIN)/python -m pip install --no-deps "trackers>=2.6"
	touch $@

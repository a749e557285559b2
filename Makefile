# Each target installs what it needs into .venv first.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all lint protos

demo: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python tools/demo.py

test: .venv/installed
	$(BIN)/python -m pytest -n 2

test-all: .venv/installed
	$(BIN)/python -m pytest -m ""

lint: .venv/installed
	$(BIN)/python -m pip install -q -e ".[lint]"
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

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
	touch $@

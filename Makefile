PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint test-slow test-browser bench reference

demo: $(VENV)/.product
	$(BIN)/pilah demo

test: lint
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy -p pilah

test-slow: $(VENV)/.dev
	$(BIN)/pytest -m slow

test-browser: $(VENV)/.dev $(VENV)/.browser
	$(BIN)/pytest -m browser

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

reference: $(VENV)/.product
	$(BIN)/python docs/reference.py > docs/reference.md

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.dev $(VENV)/.browser $(VENV)/.bench: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	touch $@

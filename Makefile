PYTHON ?= python3
BIN := .venv/bin
INSTALLER := $(BIN)/pip install --disable-pip-version-check
INSTALL := $(INSTALLER) --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --dist loadgroup --no-loadscope-reorder

.PHONY: run test test-faults test-all lint format openapi

run: .venv/.installed
	$(BIN)/meanmap serve

test: .venv/.installed-dev
	$(PYTEST) --numprocesses auto --maxprocesses 4 -m 'not faults'

# More processes than cores, since these spend much of their time waiting.
test-faults: .venv/.installed-dev
	$(PYTEST) --numprocesses 4 -m faults

# Sooner than one after the other, as the quick tests fill those waits.
test-all: .venv/.installed-dev
	$(PYTEST) --numprocesses 4

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

openapi: .venv/.installed
	$(BIN)/meanmap openapi > openapi.yaml

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.installed

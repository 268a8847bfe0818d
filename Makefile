PYTHON ?= python3
BIN := .venv/bin
INSTALLER := $(BIN)/pip install --disable-pip-version-check
INSTALL := $(INSTALLER) --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --dist loadgroup --no-loadscope-reorder

.PHONY: run test test-faults test-all test-lowest lint format openapi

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

# The main jobs, with each dependency at the lower bound that pyproject.toml gives it.
test-lowest: .venvs/lowest/.installed
	.venvs/lowest/bin/pytest --numprocesses 2 --dist loadfile tests/docs/test_readme.py tests/operations/test_end_to_end.py \
		tests/api/pages/test_model_pages.py tests/pipeline/test_executors.py::test_each_dask_worker_holds_a_share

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

.venvs/lowest/.installed: pyproject.toml | .venv/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	sed -nE 's/.*"([a-z0-9-]+)(\[[a-z]+\])?>=([0-9.]+).*/\1==\3/p' pyproject.toml > $(@D)/bounds.txt
	$(BIN)/uv pip install --quiet --python $(@D) --constraint $(@D)/bounds.txt \
		--editable '.[postgres,dask]' hypothesis pandas pytest pytest-timeout pytest-xdist selenium
	@touch $@

PYTHON ?= python3
VENV ?= .venv
LOWEST ?= .venv-lowest
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: serve test test-long test-lowest test-spark test-system lint bench bench-all load spec constraints

serve: $(VENV)/.service
	$(BIN)/foldwise serve

test: $(VENV)/.dev
	$(BIN)/python -m compileall -q service  # once, and not in each of the processes that the tests start
	$(BIN)/pytest $(PARALLEL)

test-long: $(VENV)/.dev
	$(BIN)/pytest $(PARALLEL) -m long

test-lowest: $(LOWEST)/.dev  # needs Python 3.11 or 3.12: the oldest releases have no wheels for later ones
	$(LOWEST)/bin/pytest $(PARALLEL)

test-spark: $(VENV)/.spark  # needs Java 17 or later
	$(BIN)/pytest -m spark

test-system: $(VENV)/.dev  # needs nginx and Chromium
	$(BIN)/pytest -m system

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.floor
	$(BIN)/python -m benchmarks.designs
	$(BIN)/python -m benchmarks.balance $(DATA)

bench-all: bench
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.matrix
	$(BIN)/python -m benchmarks.tables
	$(BIN)/python -m benchmarks.repair
	$(BIN)/python -m benchmarks.backtests
	$(BIN)/python -m benchmarks.inspection
	$(BIN)/python -m benchmarks.texts
	$(BIN)/python -m benchmarks.buffers
	$(BIN)/python -m benchmarks.intervals
	$(BIN)/python -m benchmarks.warehouse

load: $(VENV)/.dev
	$(BIN)/python -m benchmarks.load

spec: $(VENV)/.dev
	$(BIN)/python -m foldwise.python.write_keywords | $(BIN)/ruff format - > service/foldwise/python/keywords.py
	$(BIN)/python -m foldwise.server.spec > openapi/openapi.json

constraints: $(VENV)/.spark  # records what is installed; upgrade packages in the venv first
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.service: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@

$(VENV)/.spark: $(VENV)/.dev
	$(INSTALL) '.[dev,spark]' datasets
	touch $@

$(LOWEST)/.dev: pyproject.toml constraints-lowest.txt
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/pip install --quiet --constraint constraints-lowest.txt --editable '.[dev]'
	touch $@

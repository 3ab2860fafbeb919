# Each target sets up what it needs in $(VENV), from plain Python and pip.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint benchmark study paper coverage

demo: $(VENV)/.has-core
	$(BIN)/regimix hmm src/regimix/datasets/earthquakes.csv --column count --family poisson --states 2

test: $(VENV)/.has-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.has-benchmark
	$(BIN)/python benchmarks/run.py

study: $(VENV)/.has-benchmark
	$(BIN)/python benchmarks/studies/search.py

paper: $(VENV)/.has-core
	$(BIN)/python examples/ryden.py

coverage: $(VENV)/.has-core
	$(BIN)/python benchmarks/studies/intervals.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".$(if $(filter-out core,$*),[$*])"
	touch $@

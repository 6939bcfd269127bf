PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint golden bench

# LIVE=1 puts a real model in place of the scripted one.
demo: $(VENV)/.run
	$(BIN)/flowc compile examples/bike_shop -o build/shop
	$(BIN)/python examples/bike_shop/demo.py build/shop $(if $(LIVE),--live)

test: lint .venv-a2a03/.ready
	$(BIN)/pytest -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Refreshes all that is generated and committed. Read the diff afterwards.
golden: $(VENV)/.dev
	$(BIN)/pytest tests/golden --snapshot-update
	$(BIN)/pytest compiler/flowc/starter/project --snapshot-update
	$(BIN)/python scripts/checks_page.py
	for project in examples/bike_shop compiler/flowc/starter/project; do \
		$(BIN)/flowc cover $$project -o $$project/tests/generated || exit; \
	done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

# Agents in the wild still speak A2A 0.3, and its SDK cannot share an environment with 1.x.
.venv-a2a03/.ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check \
		'a2a-sdk[http-server]==0.3.26' uvicorn
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

# An environment of its own: it has the peers, and flowc as pip installs it for a user.
BENCH := .venv-bench
BENCH_PIP := $(BENCH)/bin/python -m pip install --quiet --disable-pip-version-check

bench: $(BENCH)/.peers
	$(BENCH_PIP) --force-reinstall --no-deps .
	$(BENCH)/bin/python -m benchmarks $(ROWS)

$(BENCH)/.peers: pyproject.toml
	$(PYTHON) -m venv $(BENCH)
	$(BENCH_PIP) '.[bench]'
	touch $@

PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: install train test test-integrations bench

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

train: $(READY)
	$(BIN)/python scripts/train_az.py --config configs/az.yaml

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-integrations: $(READY)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,integrations]'
	$(BIN)/pytest -m integration -rP tests/integrations

bench: $(READY)
	$(BIN)/python -m scripts.benchmarks

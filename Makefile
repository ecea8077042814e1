PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
OTHERS := .venv/integrations

# The tests start many processes, and each would compile our sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install train test lint kernels test-integrations bench docs

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

train: $(READY)
	$(BIN)/python scripts/train_az.py --config configs/az.yaml

test: $(READY)
	$(MAKE) --jobs 2 lint kernels
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kernels: $(READY)
	$(BIN)/python -m scripts.compile_kernels

# In an environment of its own, since RLlib needs an older Gymnasium.
test-integrations:
	$(PYTHON) -m venv $(OTHERS)
	grep -v '^gymnasium' constraints.txt > $(OTHERS)/constraints.txt
	$(OTHERS)/bin/pip install --quiet --constraint $(OTHERS)/constraints.txt \
		--editable '.[integrations]' hypothesis pytest
	$(OTHERS)/bin/pytest -m integration -rP tests/integrations

bench: $(READY)
	$(BIN)/python -m scripts.benchmarks

docs: $(READY)
	$(BIN)/python -m scripts.manual.notebook
	$(BIN)/python -m scripts.manual.presets
	$(BIN)/python -m mkdocs build

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# PyPI's Linux build of torch brings gigabytes of CUDA, so the CPU build is asked for by name.
TORCH := torch==2.13.0
TORCH_CPU := https://download.pytorch.org/whl/cpu

.PHONY: install demo test test-slow lint

install: $(VENV)/installed

$(VENV)/torch:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "$(TORCH)+cpu" 2>/dev/null \
		|| $(BIN)/pip install --quiet "$(TORCH)" --index-url $(TORCH_CPU)
	touch $@

# The short run compiles the learner's inner loops, which are then kept.
$(VENV)/installed: $(VENV)/torch pyproject.toml
	$(BIN)/pip install --quiet --editable ".[dev]" "$(TORCH)"
	$(BIN)/betimes simulate --set people.trips=40 --no-baseline >/dev/null
	touch $@

demo: install
	$(BIN)/betimes simulate --out out/demo

test: install
	$(BIN)/pytest

test-slow: install
	$(BIN)/pytest -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

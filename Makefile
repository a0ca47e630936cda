PYTHON ?= python3
# The public corpora, for tests, benchmarks and the model recipe: see docs/figures.md.
DATA ?= ../shared/data

BIN := .venv/bin
SYSTEM := sh scripts/system-packages.sh

.PHONY: run test lint bench accuracy papers models

run: .venv/installed
	@$(SYSTEM) libportaudio2
	@$(BIN)/affect monitor --or-demo $(ARGS)

test: .venv/with-test
	@$(SYSTEM) libportaudio2 libasound2-plugins pulseaudio pulseaudio-utils chromium nginx-light ffmpeg locales
	@$(BIN)/python -m compileall -q streamer
	$(BIN)/python -m pytest -n 3 --dist loadfile --data=$(DATA) $(ARGS)

lint: .venv/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

bench: .venv/with-bench
	@$(SYSTEM) libportaudio2 libasound2-plugins pulseaudio pulseaudio-utils
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=models $(BIN)/python -m benchmarks.speed $(DATA) $(ARGS)

accuracy papers: .venv/with-bench
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=models $(BIN)/python -m benchmarks.$@ $(DATA) $(ARGS)

models: .venv/with-recipe
	PYTHONPATH=models $(BIN)/python -m recipe $(DATA) $(ARGS)

# Stamps: one for the product, and one for each extra.
.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c "import ensurepip" 2>/dev/null || $(SYSTEM) python3-venv
	$(PYTHON) -m venv .venv

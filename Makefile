PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run test lint reference bench cuda

# make run ARGS="--config preset=laptop"
run: .venv/installed
	@$(BIN)/figureground run $(ARGS)

test: .venv/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile

bench: .venv/installed
	$(BIN)/python tools/benchmarks/speed.py $(ARGS)

# All that needs a GPU, without Snakemake. It fails where there is none.
cuda: .venv/installed
	$(BIN)/python tools/benchmarks/speed.py --device cuda $(ARGS)
	$(BIN)/pytest tests/training/test_cuda.py

# Keeps finished runs under results/reference/ and rewrites the tables of the docs from them.
reference: .venv/installed
	$(BIN)/python -m tools.reference.pages $(ARGS)

.venv/installed: pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "figureground needs Python 3.11 or newer: make PYTHON=python3.12")'
	@echo "Installing into .venv, which takes a few minutes."
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -r envs/requirements.txt -e ".[dev]"
	@touch $@

PYTHON ?= python3
MINUTES ?= 60
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run test lint reference bench bundle cuda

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

# All that needs a GPU, in order of worth, for at most MINUTES.
cuda: .venv/installed
	@$(BIN)/python -m tools.offline.campaign --minutes $(MINUTES) $(ARGS)

# A folder in which `make cuda` needs no network: make bundle ARGS="--python 3.12"
bundle: .venv/installed
	@$(BIN)/python -m tools.offline.bundle $(ARGS)

# Keeps finished runs under results/reference/ and rewrites the tables of the docs from them.
reference: .venv/installed
	$(BIN)/python -m tools.reference.pages $(ARGS)

.venv/installed: pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "figureground needs Python 3.11 or newer: make PYTHON=python3.12")'
	@echo "Installing into .venv, which takes a few minutes."
ifneq ($(wildcard offline/bundle.json),)
	@$(PYTHON) tools/offline/install.py
else
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -r envs/requirements.txt -e ".[dev]"
endif
	@touch $@

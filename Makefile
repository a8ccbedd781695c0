# Every target sets up what it needs in .venv. Set PYTHON to choose the interpreter.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt

.PHONY: demo test lint format schemas constraints check-install

demo: .venv/.runtime
	$(BIN)/matchwarden demo $(ARGS)

# Stream tests mostly wait, so three at a time suit even two cores.
test: .venv/.development
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: .venv/.development
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

schemas: .venv/.runtime
	$(BIN)/python schemas/generate.py

constraints: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt $(ARGS)

check-install: $(BIN)/uv
	.ci/check-install

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit( \
		"Matchwarden needs Python 3.11 or later: name one, as in make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing Matchwarden into .venv."
	$(INSTALL) --editable .
	@touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing the test and training tools. torch makes that several GB, once."
	$(INSTALL) --editable '.[registry,train,dev]'
	@touch $@ .venv/.runtime

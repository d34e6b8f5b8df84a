PYTHON ?= python3
BIN := .venv/bin
# A strict editable install links the source into build/ as the one package that it is, which mypy and editors can follow.
INSTALL := $(BIN)/python -m pip install --quiet --only-binary :all: --config-settings editable_mode=strict
SOURCES := api credal exact notation programs support

.PHONY: demo test lint types check-install always

demo: .venv/all.installed
	$(BIN)/exactprob infer examples/thinning.sgcl --limit 12
	$(BIN)/exactprob query examples/sprinkler.json --target Rain --evidence Grass=wet

test: .venv/dev.installed
	$(BIN)/python -m pytest -q -n auto

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: .venv/dev.installed
	$(BIN)/mypy

check-install: .venv/dev.installed
	$(BIN)/python tests/check_install.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# The links are made again when a file is added or removed.
.venv/sources: always | $(BIN)/python
	@find $(SOURCES) -name '*.py' | sort > $@.new; cmp -s $@.new $@ && test -d build/__editable__* || cp $@.new $@

.venv/all.installed: pyproject.toml .venv/sources
	$(INSTALL) -e '.[all]'
	touch $@

.venv/dev.installed: pyproject.toml .venv/sources
	$(INSTALL) -e '.[all,dev]'
	touch $@ .venv/all.installed

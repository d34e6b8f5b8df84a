PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --only-binary :all:

.PHONY: demo test lint types check-install

demo: .venv/all.installed
	$(BIN)/exactprob infer examples/thinning.sgcl --limit 12
	$(BIN)/exactprob query examples/sprinkler.json --target Rain --evidence Grass=wet

test: .venv/dev.installed
	$(BIN)/python -m pytest -q -n auto

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy needs the four folders laid out as the one package that they install as.
types: .venv/dev.installed
	@tree=$$(mktemp -d) && cp -R api $$tree/exactprob && cp -R support exact notation credal programs $$tree/exactprob && \
	MYPYPATH=$$tree $(BIN)/mypy -p exactprob; status=$$?; rm -rf $$tree; exit $$status

check-install: .venv/dev.installed
	$(BIN)/python tests/check_install.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/all.installed: pyproject.toml | $(BIN)/python
	$(INSTALL) -e '.[all]'
	touch $@

.venv/dev.installed: pyproject.toml | $(BIN)/python
	$(INSTALL) -e '.[all,dev]'
	touch $@ .venv/all.installed

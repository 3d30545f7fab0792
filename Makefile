PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo lint types test test-slow

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@

demo: install
	$(BIN)/python examples/demo.py demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy does not follow the package-dir mapping, so it reads a tree of links shaped like the wheel.
types: install
	rm -rf build/types && mkdir -p build/types/lakeapp
	ln -s $(CURDIR)/lakeapp/* $(CURDIR)/ingest $(CURDIR)/models $(CURDIR)/sql build/types/lakeapp/
	cd build/types && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p lakeapp

test: lint types
	$(BIN)/pytest

test-slow: install
	$(BIN)/pip install --quiet --editable ".[test,ray,s3]"
	$(BIN)/pytest -m slow

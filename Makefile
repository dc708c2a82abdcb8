PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check
# A file's tests share costly fixtures, so each file stays in one process.
PYTEST := $(BIN)/pytest -q --numprocesses auto --dist loadfile

.PHONY: demo test test-slow lint docs bench

$(VENV)/runnable: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable ".[dev]"
	touch $@ $(VENV)/runnable

demo: $(VENV)/runnable
	$(BIN)/mcframe compare letter

test: $(VENV)/installed
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/installed
	$(PYTEST) -m slow

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed
	MCFRAME_UPDATE=1 $(BIN)/pytest -q tests/surface/test_command_reference.py tests/surface/test_api_reference.py

# A peer that does not install, or a data set that cannot be fetched, is left out of the tables.
bench: $(VENV)/installed
	$(INSTALL) rdata "tokenizers<1" huggingface_hub lightgbm catboost
	-$(INSTALL) scikit-learn-intelex
	-mkdir -p benchmarks/downloads && cd benchmarks/downloads && { test -d usr || { \
		apt-get download r-cran-mlbench dataset-fashion-mnist && for deb in *.deb; do dpkg -x $$deb .; done; }; }
	$(BIN)/python -m benchmarks $(CASES)

PYTHON ?= python3
BIN := .venv/bin

.PHONY: report test lint notebooks check-install gallery lock

report: .venv/installed
	$(BIN)/statistician report examples/airline.csv

test: .venv/installed
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

notebooks: .venv/installed
	PATH="$(abspath $(BIN)):$$PATH" jupyter execute notebooks/*.ipynb

check-install: .venv/installed
	$(BIN)/python tests/check_install.py

# Needs pdftoppm, from Poppler.
gallery: .venv/installed
	$(BIN)/python reports/gallery/build.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

# The benchmarks' peers need an older pandas than the lock's, so they live apart.
.venv-bench/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet --editable . --requirement benchmarks/requirements.txt
	touch $@

lock: .venv/installed
	$(BIN)/uv pip compile pyproject.toml --extra all --extra dev --universal --python-version 3.11 --no-header --no-annotate -o requirements.lock

# PYTHON only installs uv, which then finds or downloads the version in .python-version.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin

# The tests start many processes, and each would compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint

run: .venv/.app
	$(BIN)/lbsn app $(ARGS)

# Files run in collection order, which starts with the slowest: tests/browser.
test: .venv/.dev
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(UV):
	$(PYTHON) scripts/install_uv.py .uv

.venv/.python: .python-version | $(UV)
	$(UV) venv --clear --seed --quiet .venv
	@touch $@

.venv/.app: pyproject.toml .venv/.python | $(UV)
	$(UV) pip install --python .venv --requirement requirements.txt
	@touch $@

.venv/.dev: pyproject.toml .venv/.python | $(UV)
	$(UV) pip install --python .venv --editable '.[dev]'
	@touch $@ .venv/.app

# Needs only Python 3.11+ and make. Everything is installed inside this folder.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin

.PHONY: demo test lint setup

demo: .venv/.product
	$(BIN)/recommender demo

test: setup
	$(BIN)/pytest -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict recommender flows benchmarks
	$(BIN)/lint-imports

setup: .venv/.development

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

.venv/.product: pyproject.toml uv.lock | $(UV)
	$(UV) sync --frozen --inexact --no-dev --python $(PYTHON)
	touch $@

.venv/.development: pyproject.toml uv.lock | $(UV)
	$(UV) sync --frozen --python $(PYTHON)
	touch $@ .venv/.product

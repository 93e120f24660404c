# Needs only Python 3.11+ and make. Everything is installed inside this folder.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin

.PHONY: demo test lint lowest bench setup

demo: .venv/.product
	$(BIN)/recommender demo

test: setup
	$(BIN)/pytest -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict recommender flows benchmarks
	$(BIN)/lint-imports

# A wheel, with the lowest versions that pyproject.toml allows: one run, and a workbook written and read back.
lowest: | $(UV)
	rm -rf build .tools/lowest
	$(UV) venv --quiet --python $(PYTHON) .tools/lowest
	$(UV) pip install --quiet --no-compile --python .tools/lowest --resolution lowest-direct -r pyproject.toml --all-extras .
	rm -rf build
	cd .tools/lowest && export PREFECT_HOME="$$PWD/prefect" \
		&& bin/recommender demo \
		&& bin/recommender sql "from ratings limit 500" --warehouse demo-warehouse --out ratings.xlsx \
		&& bin/recommender preview ratings.xlsx

# LensKit and RecTools need PyTorch, and get environments of their own. The newest LensKit needs Python 3.12.5.
LENSKIT_PYTHON ?= $(PYTHON)
bench: .venv-bench/.peers .tools/lenskit/.peer .tools/rectools/.peer
	.venv-bench/bin/python -m benchmarks.speed $(JOBS)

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

.venv-bench/.peers: pyproject.toml uv.lock | $(UV)
	UV_PROJECT_ENVIRONMENT=.venv-bench $(UV) sync --frozen --no-dev --group bench --python $(PYTHON)
	touch $@

.tools/lenskit/.peer: PEER_PYTHON = $(LENSKIT_PYTHON)
.tools/rectools/.peer: PEER_PYTHON = >=3.11,<3.14
.tools/%/.peer: benchmarks/peers/%-requirements.txt | $(UV)
	$(UV) venv --quiet --clear --python "$(PEER_PYTHON)" $(@D)
	$(UV) pip install --quiet --no-compile --python $(@D) -r $<
	touch $@

PYTHON ?= python3
BIN := .venv/bin
REPOSITORY ?=
PIP := -m pip install --quiet --constraint constraints.txt

.PHONY: install quickstart test lint test-wheel test-extras test-lowest tables site

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "stylebench needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python $(PIP) --editable '.[dev]'
	touch $@

quickstart: install
	$(BIN)/stylebench evaluate --algo sciql --dataset circle2d-navigate-v0 --criterion position

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The wheel, installed on its own, outside the checkout.
test-wheel: install
	$(BIN)/python -m build --wheel --outdir dist >/dev/null
	PYTHON=$(PYTHON) .ci/check-install dist/stylebench-*.whl --constraint constraints.txt

# What needs PyTorch or d3rlpy. d3rlpy pins an older Gymnasium, so it gets an environment of its own.
test-extras: install .venv-d3rlpy/installed
	$(BIN)/python $(PIP) --editable '.[sac]'
	D3RLPY_PYTHON=$(CURDIR)/.venv-d3rlpy/bin/python $(BIN)/pytest tests/data/test_sac.py tests/test_docs.py -k 'sac or extras or pytorch'

.venv-d3rlpy/installed:
	$(PYTHON) -m venv .venv-d3rlpy
	.venv-d3rlpy/bin/python -m pip install --quiet torch==2.13.0 d3rlpy==2.8.1 'minari[hdf5]' pillow mujoco imageio
	touch $@

# With every lower bound in pyproject.toml as a pin.
test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	grep -oE '"[a-z][][a-z0-9-]*>=[0-9.]+' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv-lowest/pins.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/pins.txt torch==2.13.0 --editable '.[dev,sac]'
	.venv-lowest/bin/pytest --numprocesses auto --maxprocesses 4

# The manual's tables, from leaderboard/records.
tables: install
	$(BIN)/python leaderboard/export.py

# The leaderboard and the playground. REPOSITORY is the address that the page links to and installs from.
site: install playground/node_modules
	rm -rf site
	$(BIN)/python leaderboard/publish.py site $(REPOSITORY)
	$(BIN)/python playground/build.py site/playground

playground/node_modules: playground/package.json
	npm install --prefix playground --no-package-lock --ignore-scripts --no-audit --no-fund
	touch $@

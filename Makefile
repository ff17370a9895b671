PYTHON ?= python3
BIN := .venv/bin
UV := .venv-uv/bin/uv
PYTEST := $(BIN)/pytest --dist loadfile --no-loadscope-reorder --durations 15
SERVERS := .venv-servers/phoenix/installed .venv-servers/mlflow/installed

.PHONY: demo test test-all lint install docs constraints

demo: install
	$(BIN)/evalhouse demo

test: lint
	@command -v chromium >/dev/null || $(BIN)/playwright install --only-shell chromium \
		|| echo "No browser could be installed, so the browser tests will be skipped."
	$(PYTEST) -n auto -m "not system"

# Adds the tests of cron, the wheel, kills, clusters and outside servers. They often wait, so
# three run at a time whatever the number of cores.
test-all: test $(SERVERS)
	$(PYTEST) -n 3 -m system

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

install: .venv/installed

docs: install
	$(BIN)/python docs/generate_tables.py

# Pins the newest versions that pyproject.toml allows.
constraints: $(UV)
	$(UV) pip compile pyproject.toml --all-extras --universal --python-version 3.11 --upgrade \
		--no-annotate --no-header --quiet --output-file constraints.txt

$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/pip install --quiet uv

# A real server to fetch from, in an environment of its own.
.venv-servers/%/installed: tests/support/real_servers/%.txt | $(BIN)/python $(UV)
	$(UV) venv --quiet --clear --no-project --python $(BIN)/python $(@D)
	$(UV) pip sync --quiet --python $(@D)/bin/python $<
	@touch $@

# dagster-dbt needs a Python below 3.14. uv fetches one if this machine has none.
$(BIN)/python: | $(UV)
	$(UV) venv --quiet --no-project --python ">=3.11,<3.14" .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt -e .
	$(BIN)/python -m compileall -q dagster_project
	@touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt -e ".[dev]"
	$(BIN)/python -m compileall -q dagster_project
	@touch $@ .venv/installed

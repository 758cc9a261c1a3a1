# Every target installs what it needs, at the versions pinned in requirements/.
PYTHON ?= python3
BIN := .venv/bin
# Compiling every module would take most of an install's time, and few of them are ever imported.
PIP := -m pip install --quiet --disable-pip-version-check --no-compile
EXTRAS := dev,postgres,aws,azure,gcp,dlt,excel,spark,databricks,snowflake,snowpark,redshift

# Peers and emulators whose pins clash with ours each get an environment in .tools/.
TOOLS := .tools/dbt .tools/dbt-vendors .tools/fakesnow .tools/sail
PEERS := .tools/dbt .tools/soda .tools/sqlmesh .tools/dbt-spark
export ORACLE_DBT ?= $(CURDIR)/.tools/dbt/bin/dbt
# Otherwise each command would compile all that it imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo tools test quick lint faults weeks stand-ins conformance bench lock web lint-web test-web

demo: .venv/base
	@$(BIN)/python examples/shoe_emporium/demo.py demo

tools: .venv/dev $(TOOLS:%=%/ready)

test: tools test-web
	$(BIN)/pytest -n 2 --dist loadfile

quick: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

lint: .venv/dev lint-web
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

faults: .venv/dev
	EVERY_FAULT=1 $(BIN)/pytest -s --timeout 0 tests/faults

# ARGS="--histories 100" plays fewer, and ARGS="--seed 7" prints the log of one.
weeks: .venv/dev
	PYTHONPATH=tests $(BIN)/python -m weeks $(ARGS)

# All of what the tests take a sample of on Snowflake's, Databricks's and Redshift's stand-ins.
stand-ins: tools
	EVERY_CASE=1 $(BIN)/pytest -n 2 tests/engines $(ARGS)

# dbt's own adapter suite, against sluice on Postgres. ARGS="-k snapshot" runs a part.
conformance: .venv/dev .tools/conformance/ready
	SLUICE=$(CURDIR)/$(BIN)/sluice conformance/with-postgres \
		.tools/conformance/bin/pytest conformance -n 2 --dist loadscope $(ARGS)

# No side may be timed while it compiles. Some packages hold templates that are not Python.
bench: .venv/dev $(PEERS:%=%/ready) web
	-$(BIN)/python -m compileall -qq -j 0 .venv $(PEERS)
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sluicegate needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml requirements/pins.txt | $(BIN)/python
	$(BIN)/python $(PIP) -c requirements/pins.txt -e .
	@touch $@

.venv/dev: pyproject.toml requirements/pins.txt | $(BIN)/python
	$(BIN)/python $(PIP) -c requirements/pins.txt -e '.[$(EXTRAS)]'
	@touch $@ .venv/base

.tools/%/ready: requirements/%.txt
	$(PYTHON) -m venv --clear .tools/$*
	.tools/$*/bin/python $(PIP) --no-deps -r $<
	@touch $@

# Without Node there is no designer, and the tests that need Node skip.
ifneq ($(shell command -v npm),)
web: web/node_modules/.package-lock.json | .venv/base
	npm run --silent --prefix web build

lint-web: web/node_modules/.package-lock.json | .venv/dev
	npm run --silent --prefix web check

test-web: web tests/node_modules/.package-lock.json
	npm test --silent --prefix web
endif

%/node_modules/.package-lock.json: %/package-lock.json
	npm ci --prefix $* --no-audit --no-fund

COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
# dbt-core asks for a parser that downloads a binary while it installs, and runs without it.
WITHOUT_PARSER := --override requirements/overrides.txt --no-emit-package dbt-core-experimental-parser
lock:
	$(COMPILE) pyproject.toml --all-extras -o requirements/pins.txt
	for tool in requirements/*.in; do $(COMPILE) $(WITHOUT_PARSER) $$tool -o $${tool%.in}.txt; done

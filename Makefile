PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# As an installed copy has it. Where Python may not write bytecode, each process would compile it all.
COMPILE := -m compileall -q src/onelane/*.py bot common handlers sandbox storage worker

.PHONY: demo test test-agents simulate fuzz faults soak bench lint package docs constraints

demo: .venv/installed
	$(BIN)/python $(COMPILE)
	$(BIN)/onelane demo

test: .venv/installed-dev
	$(BIN)/python $(COMPILE)
	$(BIN)/pytest --numprocesses 4 --dist worksteal

# The real coding agents, pinned and isolated. ARGS goes to pytest: ARGS='-k codex'.
test-agents: .venv/installed-dev
	$(BIN)/python $(COMPILE)
	$(BIN)/python -m tests.real_agents --numprocesses 2 --dist worksteal $(ARGS)

simulate: .venv/installed-dev
	$(BIN)/python -m tests.simulation 10000

fuzz: .venv/installed-dev
	$(BIN)/python -m pip install --quiet "atheris>=3"
	$(BIN)/python -m tests.fuzz

faults: .venv/installed-dev
	$(BIN)/python $(COMPILE)
	$(BIN)/python -m tests.faults

soak: .venv/installed-dev
	$(BIN)/python -m benchmarks.soak

bench: .venv-bench/installed benchmarks/graphile/node_modules
	.venv-bench/bin/python $(COMPILE)
	.venv-bench/bin/python -m benchmarks
	.venv-bench/bin/python -m benchmarks.verbs

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs Onelane in each way that users do, and runs it among their own modules.
package: .venv/installed-dev
	$(BIN)/python -m tests.package

docs: .venv/installed
	$(BIN)/python -m docs.generate

constraints: .venv/installed-dev
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed

.venv-bench/installed: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet --constraint constraints.txt \
		--editable '.[mcp,postgres]' --requirement benchmarks/requirements.txt
	touch $@

benchmarks/graphile/node_modules: benchmarks/graphile/package-lock.json
	cd benchmarks/graphile && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

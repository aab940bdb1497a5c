PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test wheel benchmark mutation

demo: .venv/installed
	$(BIN)/ssplib demo

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2

# The wheel alone, in a new environment outside the checkout, with nothing compiled.
wheel: .venv/installed-test
	set -e; place=$$(mktemp -d); trap 'rm -rf "$$place"' EXIT; \
	$(BIN)/python -m build --outdir "$$place" .; \
	$(PYTHON) -m venv "$$place/env"; cd "$$place"; \
	env/bin/python -m pip install --quiet --only-binary :all: ssplib-*.whl; \
	env/bin/ssplib demo; \
	env/bin/ssplib compare --generate grid --oracle guided -o report.html; \
	env/bin/ssplib-verify --method proof

# make benchmark [DATA=folder] [SUITES="grids pyepo"]. The peers get an environment of their own.
benchmark: .venv-peers/installed
	.venv-peers/bin/python -m benchmarks $(SUITES) $(if $(DATA),--data "$(DATA)")

# make mutation [ARGS="--start 0 --count 400"]: how many small faults the verifier alone notices. Not for CI.
mutation: .venv/installed-test
	$(BIN)/python -m pip install --quiet --editable ".[mutation]"
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/python -m mutation $(ARGS)

.venv-peers/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --editable . --requirement benchmarks/requirements.txt
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@ .venv/installed

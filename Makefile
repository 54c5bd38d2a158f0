PYTHON ?= python3
# One environment for each Python version, since the version decides the PyMC generation.
VENV := .venv/$(shell $(PYTHON) -c "import sys; print('%d.%d' % sys.version_info[:2])")
BIN := $(VENV)/bin

.PHONY: demo test quick lint wheel-check lowest mutations bench timings rates gallery docs

demo: $(VENV)/installed
	$(BIN)/bayesridge compare

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

quick: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal -rfE --quick

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check:
	.ci/wheel-check $(PYTHON)

lowest:
	$(PYTHON) -m venv --clear .venv/lowest
	.venv/lowest/bin/python -m pip install --quiet uv
	.venv/lowest/bin/uv pip install --quiet --python .venv/lowest --compile-bytecode --resolution lowest-direct --editable ".[dev]"
	OMP_NUM_THREADS=1 .venv/lowest/bin/pytest -q -n 2 --dist worksteal

mutations: $(VENV)/installed-dev
	$(BIN)/python .ci/mutations.py

bench: timings rates

timings: $(VENV)/installed-bench
	$(BIN)/python benchmarks/closed_form.py
	$(BIN)/python benchmarks/prior_map.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/streaming.py
	$(BIN)/python benchmarks/start.py
	$(BIN)/python benchmarks/sampling.py
	$(BIN)/python benchmarks/hierarchical.py
	$(BIN)/python benchmarks/model_study.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/exact.py
	$(BIN)/python benchmarks/check.py
	$(BIN)/python benchmarks/calibration.py --chains 1 --only speed
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/verdict_cost.py

rates: export OMP_NUM_THREADS = 1
rates: $(VENV)/installed-dev
	$(BIN)/python benchmarks/agreement_calibration.py --runs 100 --spoiled 30
	$(BIN)/python benchmarks/any_model.py --runs 100 --spoiled 30
	$(BIN)/python benchmarks/calibration.py --chains 1 --only verdicts
	$(BIN)/python benchmarks/other_libraries.py
	$(BIN)/python benchmarks/default_intervals.py
	$(BIN)/python benchmarks/certificate_failures.py
	$(BIN)/python benchmarks/certificates.py --seeds 20
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/verdicts.py

docs: $(VENV)/installed-docs
	rm -rf build/manual && mkdir -p build/manual
	cp -R README.md CHANGELOG.md docs examples build/manual
	$(BIN)/mkdocs build

gallery: $(VENV)/installed-dev
	cd examples/figures && for script in ../*.py; do MPLBACKEND=Agg ../../$(BIN)/python $$script || exit; done
	REFRESH_MANUAL=1 $(BIN)/pytest -q tests/test_docs.py

$(BIN)/python:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'bayesridge needs Python 3.11 or later: run make with PYTHON=python3.11')"
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ $(VENV)/installed

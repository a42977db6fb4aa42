PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

.PHONY: install run test test-slurm test-install test-floors test-newest compile lint docs bench

install: $(READY)

$(READY): pyproject.toml envs/requirements.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fairtrim needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint envs/requirements.txt --editable '.[dev,onnx]'
	touch $@

run: install
	$(BIN)/snakemake
	@echo "Open results/default/report.html"

# The workers fill the cores, so libraries' own threads would only wait for each other.
test: install
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --dist loadfile

test-slurm: install
	$(BIN)/python -m pytest -m slurm

test-install: install
	$(BIN)/python -m pytest -m install

# The oldest versions that pyproject.toml allows, and the newest, each in an environment of its own.
FLOORS := build/floors
FLOOR_TESTS ?= tests/api tests/cli tests/compression tests/data tests/ensemble tests/export \
	tests/forest tests/study tests/workflow/test_study.py
test-floors: install test-newest
	$(BIN)/uv venv --clear --python $(BIN)/python $(FLOORS)
	$(BIN)/uv pip compile --quiet pyproject.toml --extra onnx --resolution lowest-direct \
		--python $(FLOORS) --upgrade --output-file $(FLOORS)/floors.txt
	$(BIN)/uv pip install --python $(FLOORS) --constraint $(FLOORS)/floors.txt --editable '.[dev,onnx]'
	$(FLOORS)/bin/python -m pytest $(FLOOR_TESTS)

# A version, which uv finds or downloads, or a path. CatBoost has no wheel for a later one.
NEWEST_PYTHON ?= 3.14
NEWEST := build/newest
NEWEST_TESTS ?= tests/cli/test_audit_model.py tests/cli/test_booster_files.py \
	tests/cli/test_compress.py tests/compression tests/ensemble tests/export
test-newest: install
	$(BIN)/uv venv --clear --python $(NEWEST_PYTHON) $(NEWEST)
	$(BIN)/uv pip install --python $(NEWEST) --upgrade --editable '.[dev,onnx]'
	$(NEWEST)/bin/python -m pytest $(NEWEST_TESTS)

# Python's bytecode, and Numba's kernels, which are otherwise compiled on first use.
compile: install
	$(BIN)/python -m compileall -q workflow/src
	$(BIN)/python -c 'import fairtrim; X, y = fairtrim.load_adult(); \
		fairtrim.CompressedClassifier(max_nodes=16, progress=False).fit(X[:999], y[:999])'

docs: install
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/docs
	@echo "Open build/docs/index.html"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

# The study's benchmark runs the first release too, which drew with this.
FIRST_RELEASE_NEEDS := plotly==7.3.0
# The benchmark of group use compares with this.
GROUP_USE_NEEDS := oxonfair==0.3
# The peers of a scorecard are large and needed nowhere else, so they get an environment of their own.
PEERS := build/peers
# One of them: make bench BENCH=pruning
BENCH ?= monitoring explanations scorecard following compression compression_cost first_call prediction bounds certificate leakage bounds_met \
	group_use pruning catalogue variants fair memory anova acs representative study
bench: install
	$(BIN)/python -m pip install --quiet $(FIRST_RELEASE_NEEDS) $(GROUP_USE_NEEDS)
ifneq ($(filter scorecard,$(BENCH)),)
	$(BIN)/uv venv --clear --python $(BIN)/python $(PEERS)
	$(BIN)/uv pip install --quiet --python $(PEERS) optbinning==1.0.0 interpret-core==0.7.8 pyarrow
endif
	export FAIRTRIM_PEERS=$(PEERS)/bin/python; \
	for name in $(BENCH); do $(BIN)/python -m tests.benchmarks.$$name || exit; done

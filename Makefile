# Recipes call only Python, so they run under any shell, on Linux, macOS and Windows.
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
RUN := "$(BIN)/python" -m

SUITE ?= quick
BASE ?= main
FROM ?= wheel
BENCH = $(RUN) harness bench --suite $(SUITE) $(if $(ONLY),--only "$(ONLY)")
BENCH_NEEDS := $(VENV)/.with-$(if $(filter speed autoboost autoensemble,$(SUITE)),peers,$(if $(filter full,$(SUITE)),full,base))
ifeq ($(SUITE),autoensemble)
export ENSEMBLES_AUTOML_PYTHON := $(abspath $(VENV)/automl/$(notdir $(BIN))/python)
BENCH_NEEDS += $(VENV)/automl/.installed
endif
export ENSEMBLES_RESULTS := $(RESULTS)

.PHONY: bench record record-example test test-peers test-upstream record-upstream
.PHONY: check-install regress lint format site serve constraints
.PRECIOUS: $(VENV)/.with-%

bench: $(BENCH_NEEDS)  ## Measure SUITE (see docs/results/running.md), or cases that match ONLY
	$(BENCH)

record: $(BENCH_NEEDS)  ## The same, into the results that the site publishes
	$(BENCH) --out docs/results/$(SUITE)
	$(if $(filter full,$(SUITE)),$(RUN) harness.site.poster docs/results/full)

record-example: $(VENV)/.with-base  ## The comparison that the site shows
	$(RUN) harness compare harness/data/tables/concrete.parquet --target target --max-size 1MB \
		--budget 90s --out docs/results/compare

test: $(VENV)/.with-dev
	$(RUN) pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-peers: $(VENV)/.with-dev $(VENV)/.with-peers  ## The races, with every other library installed
	$(RUN) pytest tests/harness/suites/test_races.py tests/harness/suites/test_grid.py \
		tests/harness/models/test_rivals.py

test-upstream: $(VENV)/.with-dev  ## scikit-learn's own tests, against the list of expected failures
	$(RUN) tests.upstream.run

record-upstream: $(VENV)/.with-dev  ## Rewrite that list
	$(RUN) tests.upstream.run --record

check-install: $(VENV)/.with-dev  ## FROM a wheel, sdist or git; LOWEST=1 takes the oldest dependencies
	$(RUN) tests.installs $(FROM) $(if $(LOWEST),--lowest)

regress: $(VENV)/.with-dev  ## Fail if the library is slower than it was at the commit BASE
	$(RUN) tests.benchmarks.regress "$(BASE)"

lint: $(VENV)/.with-dev
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	"$(BIN)/lint-imports"

format: $(VENV)/.with-dev
	$(RUN) ruff check --fix-only
	$(RUN) ruff format

site: $(VENV)/.with-docs  ## RESULTS=DIR draws your own run instead of the recorded one
	$(RUN) mkdocs build --strict

serve: $(VENV)/.with-docs
	$(RUN) mkdocs serve

constraints:  ## Needs uv. UPGRADE=1 moves every pin to its newest release
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.14 --quiet \
		--no-header --no-annotate $(if $(UPGRADE),--upgrade) --output-file constraints.txt

$(VENV)/pyvenv.cfg:
	"$(PYTHON)" -m venv "$(VENV)"

# AutoGluon and FLAML pin older libraries than ours, so they get an environment of their own.
# With the latest plum-dispatch, AutoGluon's fastai member fails and is skipped.
$(VENV)/automl/.installed: | $(VENV)/pyvenv.cfg
	$(RUN) venv "$(@D)"
	"$(ENSEMBLES_AUTOML_PYTHON)" -m pip install --quiet \
		"autogluon.tabular[catboost,fastai,lightgbm,xgboost]==1.6.3" "flaml[automl]==2.8.0" \
		"plum-dispatch==2.7.1"
	@"$(BIN)/python" -c "import pathlib; pathlib.Path('$@').touch()"

$(VENV)/.with-%: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(RUN) pip install --quiet --constraint constraints.txt --editable ".$(if $(filter base,$*),,[$*])"
	@"$(BIN)/python" -c "import pathlib; pathlib.Path('$@').touch()"

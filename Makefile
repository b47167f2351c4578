PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
INSTALLED := .venv/.installed

# The tests start many Python processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-all test-builds test-model lint format stubs constraints clean
.PHONY: loadtest chaos overload ranker-faults bench media-bench import-bench

install: $(INSTALLED)

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Fanfold needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(INSTALLED): pyproject.toml setup.py constraints.txt $(wildcard hotpath/*/*.pyx hotpath/*/*.pxd) | $(UV)
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt \
		--editable '.[kafka,loadtest,media,ranker,tracing]' --group dev
	@touch $@

demo: install
	$(BIN)/fanfold demo --data-dir .demo

test: install
	$(BIN)/pytest -m 'not extended' -n 2 --dist loadfile

test-all: install
	$(BIN)/pytest -m extended -n 2

# The tests that speak to Redis most, on the builds that the embedded server does not use. Then those
# that reach the most SQL and Lua, on the oldest Postgres and Redis that are supported: the service
# tests as on a managed service, through PgBouncer and with allkeys-lru.
OLDEST := POSTGRES=14 REDIS=redis7
test-builds: install
	for build in redis7 valkey; do REDIS=$$build $(BIN)/pytest -n 2 -k 'not kafka' tests/cache \
		$(patsubst %,tests/fleet/test_%.py,cluster failover managed_redis) || exit; done
	REDIS=valkey $(BIN)/pytest tests/service/test_caching.py
	$(OLDEST) $(BIN)/pytest -n 2 --dist loadfile -m 'not extended' tests/sharing \
		tests/kit/test_reset.py tests/moving/test_records.py tests/moving/test_versions.py
	$(OLDEST) MANAGED=1 $(BIN)/pytest -n 2 --dist loadfile -m 'not extended' tests/service

test-model: install
	$(BIN)/python -m tests.model.long $(STEPS:%=--steps %) $(JOBS:%=--jobs %) $(SEED:%=--seed %)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code
	scripts/breaking
	scripts/stubs --check

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/buf format --write

stubs: install
	scripts/stubs

constraints: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file constraints.txt

loadtest: install
	$(BIN)/python -m fanfold_loadtest $(if $(GRAPH),--graph "$(GRAPH)") $(ARGS)

chaos overload: install
	$(BIN)/python -m fanfold_loadtest.$@ $(ARGS)

bench: install
	$(BIN)/python -m fanfold_loadtest.bench $(if $(GRAPH),--graph "$(GRAPH)") $(ARGS)

ranker-faults: install
	@mkdir -p reports
	$(BIN)/python examples/train_ranker.py --generate 20000 --model reports/generated.onnx
	$(BIN)/python -m fanfold_loadtest.ranker_faults --model reports/generated.onnx $(ARGS)

media-bench: install
	$(BIN)/python -m fanfold_loadtest.media $(ARGS)

import-bench: install
	$(BIN)/python -m fanfold_loadtest.imports $(ARGS)

clean:
	rm -rf .venv build dist reports *.egg-info hotpath/*/*.so

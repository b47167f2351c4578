PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
INSTALLED := .venv/.installed
TYPESCRIPT := clients/typescript
NODE_MODULES := $(TYPESCRIPT)/node_modules/.package-lock.json
BIOME_ON_DEMO := $(TYPESCRIPT)/node_modules/.bin/biome check --indent-style=space --line-width=100 \
	server/fanfold_server/cli/demo/page

# The tests start many Python processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-all test-long test-builds test-model lint format stubs constraints clean
.PHONY: test-redis7 test-valkey test-oldest test-managed test-checked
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

$(NODE_MODULES): $(TYPESCRIPT)/package-lock.json
	npm ci --silent --prefix $(TYPESCRIPT)

demo: install
	$(BIN)/fanfold demo --data-dir .demo

# More workers than the 2 cores that these are tuned for, since tests often wait for their servers.
WORKERS ?= 3
PYTEST = $(BIN)/pytest --quiet --numprocesses $(WORKERS)
QUICK := -m 'not extended and not long'
# The limit only stops a hang. On a slow and busy machine, an extended test can take minutes.
PATIENT := --timeout 600

test: WORKERS = 4
test: install
	$(PYTEST) $(QUICK)

test-all: install
	$(PYTEST) -m 'extended and not long' $(PATIENT)

# Whole runs of the benchmark and the chaos tool. Each wants the machine to itself.
test-long: install
	$(BIN)/pytest -m long

# Parts of the suite again, on the other builds that are supported.
test-builds: test-redis7 test-valkey test-oldest test-managed test-checked

test_files = $(foreach name,$(2),tests/$(1)/test_$(name).py)
# The tests that speak to Redis most.
REDIS_TESTS := $(PATIENT) -m 'not long' -k 'not kafka' \
	$(call test_files,app,failover) \
	$(call test_files,graph,reader_lists viewer_records) \
	$(call test_files,infra,managed_redis node redis_cluster) \
	$(call test_files,timelines,segments)
# The tests that reach the most SQL and Lua through the API.
SERVICE_TESTS := \
	$(call test_files,accounts,accounts) \
	$(call test_files,api,operations overload) \
	$(call test_files,conformance,errors limits) \
	$(call test_files,app,outages) \
	$(call test_files,events,shared_transactions writes) \
	$(call test_files,feeds,back_dated_news batches caching celebrities corrupt_cache degraded) \
	$(call test_files,feeds,home_feed refresh verify watching) \
	$(call test_files,feeds/ranking,candidates impressions ranked_paging ranking) \
	$(call test_files,graph,hiding keywords mutes) \
	$(call test_files,moderation,moderate review) \
	$(call test_files,named_feeds,lifecycle) \
	$(call test_files,notifications,hiding paging) \
	$(call test_files,infra,query_plans) \
	$(call test_files,posts,audiences content expiry replies reposts thread_screens threads) \
	$(call test_files,reactions,reactions) \
	$(call test_files,timelines,flags layouts)
OLDEST := POSTGRES=14 REDIS=redis7

test-redis7: install
	REDIS=redis7 $(PYTEST) $(REDIS_TESTS)

test-valkey: install
	REDIS=valkey $(PYTEST) $(REDIS_TESTS) tests/feeds/test_caching.py

test-oldest: install
	$(OLDEST) $(PYTEST) $(QUICK) tests/infra/postgres tests/api/test_reset.py \
		tests/events/test_versions.py tests/transfer/test_records.py

# As on a managed service: through PgBouncer, and with allkeys-lru.
test-managed: install
	$(OLDEST) MANAGED=1 $(PYTEST) $(QUICK) -k 'not http-' $(SERVICE_TESTS)

# The page builder's tests, on a build that ends the process at a read out of bounds.
# Python's debug allocator overwrites what is freed, so a read of that gives a wrong reply.
CHECKED := build/checked/lib
test-checked: install
	FANFOLD_CHECKED_BUILD=1 $(BIN)/python setup.py --quiet build_ext \
		--build-lib $(CHECKED) --build-temp build/checked/objects
	cp hotpath/fanfold_hotpath/*.py $(CHECKED)/fanfold_hotpath
	BOUNDS_CHECKED=1 PYTHONMALLOC=debug PYTHONPATH=$(CURDIR)/$(CHECKED) \
		$(BIN)/pytest --quiet $(QUICK) tests/hotpath

test-model: install
	$(BIN)/python -m tests.model.long $(STEPS:%=--steps %) $(JOBS:%=--jobs %) $(SEED:%=--seed %)

lint: install $(NODE_MODULES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code
	scripts/breaking
	npm run --silent lint --prefix $(TYPESCRIPT)
	$(BIOME_ON_DEMO) --error-on-warnings
	scripts/stubs --check
	scripts/typescript-stubs --check
	scripts/test-names

format: install $(NODE_MODULES)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/buf format --write
	npm run --silent format --prefix $(TYPESCRIPT)
	$(BIOME_ON_DEMO) --write

stubs: install $(NODE_MODULES)
	scripts/stubs
	scripts/typescript-stubs

constraints: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file constraints.txt

loadtest: install
	$(BIN)/python -m fanfold_loadtest $(if $(GRAPH),--graph "$(GRAPH)") $(ARGS)

chaos overload: install
	$(BIN)/python -m fanfold_loadtest.$@ $(ARGS)

bench: install
	$(BIN)/python -m fanfold_loadtest.bench $(if $(GRAPH),--graph "$(GRAPH)") \
		$(if $(AGAINST),--against "$(AGAINST)") $(ARGS)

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
	rm -rf $(addprefix $(TYPESCRIPT)/,node_modules dist build)

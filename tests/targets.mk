# check, conformance and lint. Each builds in a folder of its own, so none
# undoes another's work. T=AREA chooses one area: unit, or NAME for
# test_NAME.py. PYTEST_FLAGS adds to pytest's, as in PYTEST_FLAGS='-k cancel'.

CHECK_BUILD ?= build/sanitize
RELEASE_BUILD ?= build
LINT_BUILD ?= build/lint

# Debian's own Python, because its packages are the ones that get installed.
PYTHON ?= /usr/bin/python3

WORKERS = $(shell nproc)

# A file stays with one worker, so that its tests can share a server.
PYTEST = MUSTER_BUILD=$(CHECK_BUILD) MUSTER_RELEASE_BUILD=$(RELEASE_BUILD) \
	$(PYTHON) -m pytest -q -n $(WORKERS) --maxprocesses 8 \
	--dist loadfile $(PYTEST_FLAGS)

areas = $(patsubst $(1)/test_%.py,%,$(sort $(wildcard $(1)/test_*.py)))
chosen = $(if $(T),$(filter $(T),$(1)),$(1))
files = $(patsubst %,$(1)/test_%.py,$(call chosen,$(call areas,$(1))))
require_areas = $(if $(filter-out $(1),$(T)), \
	$(error no area $(filter-out $(1),$(T)); T is one of: $(1)))

# The schema area runs these again, with all that they hear held to the schema.
WIRE_AREAS = agents attachments bad_input chat conversations events import \
	legacy listeners models subagent_limits subagent_recovery subagent_types \
	subagents turns
DASH_SCHEMA = ../shared/spec/dash-v1.schema.json

C_FOLDERS = $(FOLDERS) tests/unit tests/fuzz
C_SOURCES = $(foreach folder,$(C_FOLDERS),$(call sources,$(folder)))
C_HEADERS = $(foreach folder,$(C_FOLDERS), \
	$(wildcard $(folder)/*.h $(folder)/*/*.h))
SCRIPTS = .ci/run journald/children/checkout.sh journald/projects/worktree.sh \
	journald/engines/install.sh toolbox/drivers/zcode_role.sh tests/fuzz/run \
	tests/fuzz/coverage $(shell grep -rlE '^.!.*[/ ](ba)?sh$$' scripts)

.PHONY: check conformance lint unit-tests lint-format lint-compile lint-tidy \
	lint-manuals lint-scripts lint-tests lint-bench

# These tests wait for daemons and timers, which would leave processors idle.
check: WORKERS = $(shell expr 2 \* $$(nproc))
check:
	$(call require_areas,unit $(call areas,tests))
	@scripts/install-packages check
	@$(MAKE) -k SANITIZE=1 BUILD=$(CHECK_BUILD) \
	    $(if $(call chosen,unit),unit-tests) programs
	$(if $(call files,tests),@$(PYTEST) $(call files,tests))

# Each is a job of its own. The first takes as long as all the others.
UNIT_RUNS = $(UNIT_TESTS:%=%.run)
.PHONY: $(UNIT_RUNS)
unit-tests: $(BUILD)/unit/journald/machine.run $(UNIT_RUNS)

# cmocka's output is shown only for a program that fails.
$(UNIT_RUNS): %.run: %
	@if $< >$<.log 2>&1; then echo "  OK  $<"; \
	    else cat $<.log; echo "FAIL  $<"; exit 1; fi

# The real engines take minutes to fetch and drive, so they run only by name.
UNASKED = $(if $(T),,tests/conformance/test_engines.py)

conformance:
	$(call require_areas,$(call areas,tests/conformance))
	@scripts/install-packages conformance
	@$(MAKE) SANITIZE=1 BUILD=$(CHECK_BUILD) programs
	$(if $(call chosen,load),@$(MAKE) SANITIZE= BUILD=$(RELEASE_BUILD) programs)
	@$(PYTEST) $(filter-out $(UNASKED),$(call files,tests/conformance))
	$(if $(UNASKED),@echo "SKIPPED the real coding agents: needs T=engines")
	$(if $(call chosen,schema),@if [ -f $(DASH_SCHEMA) ]; then \
	    $(PYTEST) --dash-schema $(WIRE_AREAS:%=tests/test_%.py); else \
	    echo "SKIPPED the wire tests under the schema: needs $(DASH_SCHEMA)"; fi)

# The console, in Chromium. T=NAME chooses tests/console/NAME.test.mjs.
CONSOLE_TESTS = $(patsubst tests/console/%.test.mjs,%, \
	$(wildcard tests/console/*.test.mjs))

.PHONY: check-console lint-console

check-console:
	$(call require_areas,$(CONSOLE_TESTS))
	@scripts/install-packages browser
	@$(MAKE) SANITIZE=1 BUILD=$(CHECK_BUILD) console
	@MUSTER_BUILD=$(CHECK_BUILD) PYTHON=$(PYTHON) node --test \
	    --test-reporter spec --test-concurrency $(WORKERS) $(patsubst \
	    %,tests/console/%.test.mjs,$(call chosen,$(CONSOLE_TESTS)))

# RELEASE=1 runs the release build, which takes faults faster than ASan's.
CHAOS_BUILD = $(if $(RELEASE),$(RELEASE_BUILD),$(CHECK_BUILD))

.PHONY: chaos chaos-mutants

chaos:
	@scripts/install-packages check
	@$(MAKE) SANITIZE=$(if $(RELEASE),,1) BUILD=$(CHAOS_BUILD) programs
	@MUSTER_BUILD=$(CHAOS_BUILD) PYTHONPATH=tests $(PYTHON) -m chaos \
	    --rate $(or $(RATE),$(if $(RELEASE),24,8)) $(FAULTS:%=--faults %) \
	    $(UPGRADES:%=--upgrades %) $(SEED:%=--seed %) \
	    $(if $(KINDS),--kinds '$(KINDS)')

chaos-mutants: CHECK_BUILD = $(RELEASE_BUILD)
chaos-mutants:
	@scripts/install-packages check
	@$(MAKE) SANITIZE= BUILD=$(RELEASE_BUILD) programs
	@$(PYTEST) --dist load tests/chaos/test_mutants.py

lint:
	@scripts/install-packages lint
	@$(MAKE) -k SANITIZE= BUILD=$(LINT_BUILD) WERROR=-Werror CFLAGS=-O2 \
	    lint-format lint-manuals lint-scripts lint-tests lint-bench \
	    lint-console lint-compile lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(C_SOURCES) $(C_HEADERS)

lint-compile: $(PROGRAMS) $(UNIT_TESTS)

lint-tidy: $(C_SOURCES:%.c=$(BUILD)/tidy/%.ok)

# How far the analyzer explores each function. Its own default, 225000, takes
# more than twice as long.
TIDY_NODES ?= 20000

# The object stands for the file and for every header that it includes.
$(BUILD)/tidy/%.ok: $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	@echo "TIDY  $*.c"
	@clang-tidy --quiet $*.c -- $(LANGUAGE) -fno-caret-diagnostics \
	    -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)
	@touch $@

# Lesser messages depend on the machine, such as which pages are installed.
lint-manuals:
	@mandoc -Tlint -Wwarning man/*.[1-9]

lint-scripts:
	@shellcheck $(SCRIPTS)

lint-tests:
	@flake8 tests

lint-console: $(NODE_MODULES)
	@cd console && npm run --silent lint
	@console/node_modules/.bin/eslint -c console/eslint.config.js tests/console

lint-bench: bench/node_modules/.package-lock.json
	@cd bench && node_modules/.bin/eslint .

bench/node_modules/.package-lock.json: bench/package.json
	@cd bench && npm install --no-package-lock --ignore-scripts --no-audit \
	    --no-fund
	@touch $@

include tests/fuzz/targets.mk

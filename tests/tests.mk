# Tests, sanitizers, fuzzers, lint and benchmarks. Included by the Makefile.

TEST_PACKAGES := libcriterion-dev binutils g++ clang lld zstd util-linux procps
TEST_PACKAGES += mold musl-tools golang-go rustc nodejs openjdk-17-jdk-headless
TEST_PACKAGES += llvm dwz xz-utils libdebuginfod1
TEST_PACKAGES += man-db dpkg-dev zsh fish tmux
# Ubuntu has Chromium only as a snap and perf only by kernel version, so their tests may skip there.
TEST_PACKAGES += $(if $(wildcard /etc/lsb-release),,chromium fonts-dejavu-core linux-perf)
PACKAGES_lint := clang-format clang-tidy
PACKAGES_bench := python3 python3-dbg redis-server openjdk-17-dbg $(if $(wildcard /etc/lsb-release),linux-tools-generic)
PACKAGES_fuzz := libclang-rt-dev

# Folders whose files are programs of their own and not part of the Criterion suite.
PROGRAM_FOLDERS := tests/workloads tests/fuzz tests/race tests/bench
SUITE_SOURCES := $(filter-out $(addsuffix /%,$(PROGRAM_FOLDERS)),$(call sources_in,tests))
WORKLOADS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
RACE_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/race/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
BENCH_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
FUZZ_SECONDS ?= 10

.PHONY: bench test test-asan test-tsan run-race-tests fuzz run-fuzzers lint format

$(BUILD)/tests/suite: $(call objects_of,$(SUITE_SOURCES)) $(CORE)
	$(LINK) -o $@ $^ $(LIBS) -lcriterion

$(RACE_TESTS) $(BENCH_TOOLS): %: %.o $(CORE)
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/tests/bench/many_cpus: LIBS += -Wl,--wrap=pthread_mutex_lock,--wrap=pthread_mutex_unlock

$(FUZZERS): %: %.o $(CORE)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

# Not built with CFLAGS: the tests know the answers for these flags.
$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h) | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(WERROR_FLAG) -O2 -g -pthread -o $@ $<

# The programs that read our exports. Their tests skip where npm could not fetch them.
SPEEDSCOPE := build/npm/speedscope@1.25.0
PROFILER_CLI := build/npm/@firefox-devtools/profiler-cli@0.10.0

build/npm/%/package.json: | deps
	@mkdir -p $(@D) && cd $(@D) && archive=$$(npm pack --silent '$*') && \
		tar -xzf "$$archive" --strip-components=1 --no-same-owner && rm "$$archive" || \
		echo 'npm did not fetch $*, so its test will skip.' >&2

test test-asan: | $(if $(filter deps,$(MAKECMDGOALS)),$(addsuffix /package.json,$(SPEEDSCOPE) $(PROFILER_CLI)))

# FILTER picks tests by Criterion's pattern, as in `make test FILTER='record/*'`.
test: $(PROGRAM) $(BUILD)/tests/suite $(WORKLOADS)
	PREC='$(abspath $(PROGRAM))' WORKLOADS='$(abspath $(BUILD)/workloads)' SOURCE='$(CURDIR)' \
		SPEEDSCOPE='$(abspath $(SPEEDSCOPE))' PROFILER_CLI='$(abspath $(PROFILER_CLI))' \
		$(BUILD)/tests/suite $(if $(FILTER),--filter '$(FILTER)') $(TEST_FLAGS)

SANITIZE := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all

test-asan:
	ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
		$(MAKE) test BUILD=$(BUILD)/asan PROGRAM=$(BUILD)/asan/prec \
		CFLAGS='$(SANITIZE) -fsanitize=address,undefined'

# Criterion cannot start under TSan, so these tests have their own main.
test-tsan:
	$(MAKE) run-race-tests BUILD=$(BUILD)/tsan CFLAGS='$(SANITIZE) -fsanitize=thread'

run-race-tests: $(RACE_TESTS)
	for test in $^; do TSAN_OPTIONS=halt_on_error=1 setarch -R $$test || exit; done

# FUZZER picks one target. tests/fuzz/NAME.dict and tests/fuzz/NAME.seeds/ are used if present.
fuzz:
	$(MAKE) run-fuzzers CC=clang BUILD=$(BUILD)/fuzz \
		CFLAGS='$(SANITIZE) -fsanitize=address,undefined,fuzzer-no-link'

# With ASan's usual quarantine, page faults on fresh memory take much of the time. So does the
# bookkeeping of the entropic schedule, where an input reaches much code.
run-fuzzers: export ASAN_OPTIONS ?= quarantine_size_mb=16:malloc_context_size=8:allocator_release_to_os_interval_ms=-1
run-fuzzers: export DEBUGINFOD_URLS :=
run-fuzzers: $(filter %$(FUZZER),$(FUZZERS))
	@[ -n '$^' ] || { echo "No such fuzzer. Choose from: $(notdir $(FUZZERS))" >&2; exit 1; }
	for fuzzer in $^; do \
		source=tests/fuzz/$${fuzzer##*/}; mkdir -p $$fuzzer.corpus; \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 -entropic=0 \
			-verbosity=0 -print_funcs=0 -print_final_stats=1 \
			-artifact_prefix=$$fuzzer- $$([ ! -f $$source.dict ] || echo -dict=$$source.dict) \
			$$fuzzer.corpus $$([ ! -d $$source.seeds ] || echo $$source.seeds) || exit; \
	done

# SECTIONS picks parts, PERF another perf and RUNS the repeats. As root, perf mounts tracefs and
# leaves it there, so it gets a mount namespace of its own.
bench: $(PROGRAM) $(BENCH_TOOLS) $(WORKLOADS)
	@PREC='$(abspath $(PROGRAM))' WORKLOADS='$(abspath $(BUILD)/workloads)' \
		BENCH_TOOLS='$(abspath $(BUILD)/tests/bench)' PYTHONDONTWRITEBYTECODE=1 \
		$(if $(filter 0,$(shell id -u)),unshare -m) tests/bench/run.py $(SECTIONS)

include tests/vm/vm.mk

ALL_SOURCES := $(call sources_in,base parse mmap sample report cmd tests)
ALL_HEADERS := $(shell find base parse mmap sample report cmd tests -name '*.h')

# The object file stands in for the source's headers, so only what changed is checked again. This
# also holds every file to clang's warnings.
$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	clang-tidy --quiet $< -- $(LANGUAGE) $(WARNINGS) -Werror 2>/dev/null
	@touch $@

.SECONDARY: $(call objects_of,$(ALL_SOURCES))

lint: $(patsubst %.c,$(BUILD)/%.tidy,$(ALL_SOURCES))
	@clang-format --dry-run --Werror $(ALL_SOURCES) $(ALL_HEADERS)
	@tests/check-includes

format:
	@clang-format -i $(ALL_SOURCES) $(ALL_HEADERS)

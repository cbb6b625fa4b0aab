# `make` builds ./prec and keeps everything else under build/. README.md lists the other targets.

VERSION := 0.1.0
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now
BUILD ?= build
PROGRAM ?= prec

# Each library as its header and the Debian package that holds it.
LIBRARIES := libelf.h:libelf-dev elfutils/libdw.h:libdw-dev zstd.h:libzstd-dev \
	json-c/json.h:libjson-c-dev zlib.h:zlib1g-dev libdeflate.h:libdeflate-dev lzma.h:liblzma-dev libiberty/demangle.h:libiberty-dev \
	traceevent/event-parse.h:libtraceevent-dev perfmon/pfmlib.h:libpfm4-dev \
	capstone/capstone.h:libcapstone-dev ncursesw/curses.h:libncurses-dev
BUILD_PACKAGES := gcc make libc6-dev $(foreach l,$(LIBRARIES),$(lastword $(subst :, ,$(l))))

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -DPREC_VERSION='"$(VERSION)"'
WERROR_FLAG := $(if $(WERROR),-Werror)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(WERROR_FLAG) -pthread $(CPPFLAGS) $(CFLAGS)
LIBS := -ldw -lelf -lzstd -ljson-c -lz -ldeflate -llzma -liberty -ltraceevent -lncursesw -lm
LINK = $(CC) -pthread $(CFLAGS) -Wl,--as-needed $(LDFLAGS)

sources_in = $(sort $(shell find $(1) -name '*.c'))
objects_of = $(patsubst %.c,$(BUILD)/%.o,$(1))
CORE_SOURCES := $(call sources_in,base parse mmap sample report)
CORE := $(BUILD)/libprec.a
COMMAND_OBJECTS := $(call objects_of,$(call sources_in,cmd))

.PHONY: all clean deps demo
.DELETE_ON_ERROR:

all: $(PROGRAM)

$(PROGRAM): $(COMMAND_OBJECTS) $(CORE)
	$(LINK) -o $@ $^ $(LIBS) $(LDLIBS)

$(CORE): $(call objects_of,$(CORE_SOURCES))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# The assembler embeds these, so the compiler does not list them.
$(BUILD)/report/flame/page.o: $(wildcard report/flame/page/*)

# With `make -j deps demo`, nothing may compile before the packages are in.
$(BUILD)/libraries-found: | $(filter deps,$(MAKECMDGOALS))
	@command -v $(firstword $(CC)) >/dev/null || missing=" gcc"; \
	[ -n "$$missing" ] || for library in $(LIBRARIES); do \
		echo "#include <$${library%:*}>" | $(COMPILE) -E - >/dev/null 2>&1 || \
			missing="$$missing $${library#*:}"; \
	done; \
	[ -z "$$missing" ] || { echo "Missing packages:$$missing. Run 'make deps'." >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

include tests/tests.mk

# What the build needs, and what the other goals of the same call do.
PACKAGES = $(BUILD_PACKAGES) $(foreach goal,$(MAKECMDGOALS),$(PACKAGES_$(goal))) \
	$(if $(filter test test-asan lint fuzz bench,$(MAKECMDGOALS)),$(TEST_PACKAGES))
APT := $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get -q

deps:
	@missing=; for package in $(PACKAGES); do \
		dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || \
			missing="$$missing $$package"; \
	done; \
	[ -z "$$missing" ] || { $(APT) update && $(APT) install -y --no-install-recommends $$missing; }

demo: $(PROGRAM) $(BUILD)/workloads/shares
	./$(PROGRAM) -e cpu/cycles,period=100000/ -- $(BUILD)/workloads/shares
	./$(PROGRAM) report --stdio --percent-limit 0.5

include install.mk

clean:
	rm -rf $(BUILD) $(PROGRAM)

-include $(patsubst %.c,$(BUILD)/%.d,$(call sources_in,base parse mmap sample report cmd tests))

# prec on arm64, with a PMU and an older kernel, in an emulated machine. Included by tests.mk.

PACKAGES_test-vm := gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-system-arm cpio python3 xz-utils

VM := $(BUILD)/vm
SYSROOT := $(abspath $(VM)/sysroot)
GUEST_PACKAGES := busybox-static $(filter %-dev,$(BUILD_PACKAGES))
FLAGS_shapes-signed := -mbranch-protection=standard
FLAGS_shapes-no-cfi := $(FLAGS_shapes-signed) -fno-asynchronous-unwind-tables -fno-unwind-tables
FLAGS_shapes-no-fp := -fomit-frame-pointer
SHAPES := shapes shapes-signed shapes-no-cfi shapes-no-fp
GUEST_WORKLOADS := $(addprefix $(VM)/workloads/,shares nest forks crowd steps touch_pages $(SHAPES))

.PHONY: test-vm guest-programs

# FILTER picks checks by name, as in `make test-vm FILTER='paranoid*'`.
test-vm: $(PROGRAM) $(VM)/packages
	$(MAKE) guest-programs BUILD=$(VM) VM=$(VM) PROGRAM=$(VM)/prec AR=aarch64-linux-gnu-ar \
		CC='aarch64-linux-gnu-gcc --sysroot=$(SYSROOT)' CFLAGS=-O1 LDFLAGS=
	PREC='$(abspath $(PROGRAM))' PYTHONDONTWRITEBYTECODE=1 tests/vm/run.py $(VM) '$(or $(FILTER),*)'

# Fetched again when the list changes.
$(VM)/packages: tests/vm/fetch Makefile | $(filter deps,$(MAKECMDGOALS))
	[ tests/vm/fetch -ot $@ ] && [ "$$(cat $@)" = '$(GUEST_PACKAGES)' ] || \
		tests/vm/fetch $(VM) $(GUEST_PACKAGES)
	@echo '$(GUEST_PACKAGES)' >$@

guest-programs: $(PROGRAM) $(GUEST_WORKLOADS)

$(addprefix $(VM)/workloads/,$(SHAPES)): tests/workloads/stacks/shapes.c tests/workloads/work.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -pthread $(FLAGS_$(@F)) -o $@ $<

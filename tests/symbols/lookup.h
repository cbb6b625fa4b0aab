// Asks the namer and source files about binaries that a test has built.
#pragma once
#include "report/symbols/namer.h"
#include "report/symbols/source.h"
#include "tests/support/shell.h"

#define SYMBOL_SOURCES "$SOURCE/tests/workloads/symbols"

// As SCRATCH_SUITE, and closes what the functions below opened.
#define LOOKUP_SUITE(name) \
	TestSuite(name, .init = scratch_enter, .fini = lookup_leave, .timeout = 300)
void lookup_leave(void);

// Paths may be relative to the scratch folder.
struct code_file *lookup_code(const char *path);
struct code_file *lookup_code_of_kind(enum code_kind kind, const char *path);
struct file_identity lookup_identity(const char *path);
struct source_file *lookup_source(const char *path, struct file_identity identity,
				  const struct source_search *search);

// "" if there is none.
const char *lookup_name_at_time(struct code_file *file, uint64_t offset, uint64_t time_ns);
#define lookup_name(file, offset) lookup_name_at_time(file, offset, 0)
uint32_t lookup_edition(struct code_file *file, uint64_t time_ns);
const char *lookup_source_name(struct source_file *file, uint64_t offset);

uint64_t lookup_offset_of_address(const char *path, uint64_t address);
// According to nm.
uint64_t lookup_offset(const char *path, const char *symbol);

// Builds stripped.c as `full`, and splits that into `app` and `app.debug` with no link between
// them. Gives the offset of its static function, `hidden`.
uint64_t lookup_build_split(const char *flags);
// Such as ".build-id/ab/cdef".
const char *lookup_build_id_stem(const char *path);

#define assert_name(file, offset, expected) cr_assert_str_eq(lookup_name(file, offset), expected)

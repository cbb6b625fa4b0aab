// Runs prec as a user would: from a shell, in a scratch folder that goes when the test ends.
//
// A command sees $PREC, $WORKLOADS (the built tests/workloads/*.c), $SOURCE (the checkout) and
// $SHARED (the data beside it). HOME and the XDG folders lie in the scratch folder.
#pragma once
#include "base/memory.h"

#include <criterion/criterion.h>
#include <json-c/json.h>

// Declares a suite whose tests each start in a fresh scratch folder.
#define SCRATCH_SUITE(name) \
	TestSuite(name, .init = scratch_enter, .fini = scratch_leave, .timeout = 300)

void scratch_enter(void);
// Also ends whatever the test's commands left running, and frees what the functions below gave.
void scratch_leave(void);

struct outcome {
	int status; // 128 + N after signal N.
	const char *out, *err;
};

PRINTF_LIKE(1) struct outcome shell(const char *format, ...);
// Fails the test unless the status is 0.
PRINTF_LIKE(1) struct outcome shell_ok(const char *format, ...);
// As shell_ok, and parses stdout strictly.
PRINTF_LIKE(1) json_object *shell_json(const char *format, ...);

// Frees the pointer when the test ends.
void *until_test_end(void *allocated);

// Each skips the test, with the reason, unless the machine has it.
void need_program(const char *name);
void need_root(void);
// `path` is under $SHARED; gives it in full.
const char *need_shared(const char *path);

// From here on commands run without privileges, and $PREC and $WORKLOADS are copies within reach.
void become_ordinary_user(void);

#define assert_contains(text, part) \
	cr_assert(strstr(text, part), "\"%s\" is missing from:\n%s", part, text)
#define assert_lacks(text, part) \
	cr_assert(!strstr(text, part), "\"%s\" should not be in:\n%s", part, text)
#define assert_near(value, expected, slack)                                             \
	do {                                                                            \
		double value_ = (double)(value);                                        \
		cr_assert(value_ >= (double)(expected) - (double)(slack) &&             \
				  value_ <= (double)(expected) + (double)(slack),       \
			  "%s is %g, not %g +- %g", #value, value_, (double)(expected), \
			  (double)(slack));                                             \
	} while (0)

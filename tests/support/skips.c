// Criterion mentions a skipped test only when it lists every test.
#include <criterion/criterion.h>
#include <criterion/hooks.h>
#include <stdio.h>

ReportHook(POST_ALL)(struct criterion_global_stats *all)
{
	for (const struct criterion_suite_stats *suite = all->suites; suite; suite = suite->next) {
		for (const struct criterion_test_stats *test = suite->tests; test;
		     test = test->next) {
			// Those that a filter left out have no reason.
			if (test->test_status == CR_STATUS_SKIPPED && test->message)
				fprintf(stderr, "[SKIP] %s::%s: %s\n", test->test->category,
					test->test->name, test->message);
		}
	}
}

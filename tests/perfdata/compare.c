#include "tests/perfdata/compare.h"

#include <ctype.h>
#include <string.h>

void need_perf(void)
{
	need_program("perf");
	if (shell(PERF_RECORD "-e cpu-clock -o trial -- true").status)
		cr_skip_test("perf cannot record here");
	shell_ok(
		"cc -O1 -g -fno-omit-frame-pointer -Wl,--build-id -o nest $SOURCE/tests/workloads/nest.c");
}

bool can_name_kernel(void)
{
	return !geteuid() && !shell("grep -m1 -E '^f.* _s?text$' /proc/kallsyms").status;
}

static double sum_of(const char *table, const char *dso)
{
	double sum = 0;
	char *rest = until_test_end(str_copy(table));
	for (char *line; (line = strsep(&rest, "\n"));)
		sum += strstr(line, dso) ? strtod(line, NULL) : 0;
	return sum;
}

json_object *assert_same_symbols(const char *ours, const char *theirs, bool kernel_too)
{
	json_object *report = shell_json("$PREC report --json --sort dso,sym -i %s", ours);
	const char *table =
		shell_ok(
			"perf report -i %s --stdio -n --no-children --no-group -g none --sort dso,sym |"
			"awk '/^# Samples/ && events++ { exit } /^ +[0-9]/ { print $2, $3, $5 }'",
			theirs)
			.out;
	assert_contains(table, " nest inner\n");
	cr_assert_eq(json_number(report, "/events/0/samples"), sum_of(table, " "));
	cr_assert_eq(report_sum(report, 0, "dso", "nest", "samples"), sum_of(table, " nest "));
	double in_kernel = 0, agreed = 0;
	char *rest = until_test_end(str_copy(table));
	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		double samples = strtod(strsep(&line, " "), NULL);
		const char *dso = strsep(&line, " ");
		// perf takes some PLT stubs for _init, and leaves others unnamed.
		if (!strcmp(dso, "nest") && isalpha((unsigned char)*line) && !strchr(line, '@'))
			cr_assert_eq(symbol_samples(report, line), samples, "%s", line);
		if (!strcmp(dso, "[kernel.kallsyms]")) {
			in_kernel += samples;
			agreed += symbol_samples(report, line) == samples ? samples : 0;
		}
	}
	// The two may pick different aliases.
	if (kernel_too && can_name_kernel())
		cr_assert(in_kernel > 0 && agreed >= in_kernel * 0.7, "%g of %g", agreed,
			  in_kernel);
	return report;
}

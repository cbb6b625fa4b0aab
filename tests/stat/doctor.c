#include "tests/stat/counting.h"

SCRATCH_SUITE(stat_doctor);

#define DOCTOR "$PREC doctor --json"

static json_object *finding(json_object *findings, const char *topic)
{
	int at = 0;
	while (strcmp(json_text(findings, "/%d/topic", at), topic) != 0)
		at++;
	return json_at(findings, "/%d", at);
}

#define is_limited(findings, topic) json_flag(finding(findings, topic), "/limited")
#define text_of(findings, topic) json_text(finding(findings, topic), "/text")
#define remedy_of(findings, topic) json_text(finding(findings, topic), "/remedy")

static void assert_findings_hold(void)
{
	const char *trials[][2] = {
		{"counters", "stat true"},
		{"PMU", "record --strict -e cycles:u true"},
		{"kernel mode", "stat -e cs:k true"},
		{"whole CPUs", "stat -a -e cs true"},
		{"cgroups", "stat -G / -e cs true"},
		{"tracefs", "record -e sched:sched_switch true"},
		{"breakpoints", "record -e " WATCH_A " true"},
	};
	json_object *findings = shell_json(DOCTOR);
	for (size_t i = 0; i < ARRAY_LEN(trials); i++)
		cr_assert_eq(is_limited(findings, trials[i][0]),
			     shell("$PREC %s", trials[i][1]).status != 0, "%s", trials[i][0]);
	cr_assert_eq(is_limited(findings, "kernel names"),
		     shell("grep -q '^f.* _s\\?text$' /proc/kallsyms").status != 0);
}

Test(stat_doctor, it_agrees_with_what_prec_can_do)
{
	assert_findings_hold();
	become_ordinary_user();
	assert_findings_hold();
}

Test(stat_doctor, each_limit_names_the_least_that_lifts_it)
{
	need_paranoid_2();
	become_ordinary_user();
	json_object *findings = shell_json("ulimit -l 1024 -n 100; " DOCTOR);
	assert_contains(remedy_of(findings, "kernel mode"), "paranoid=1");
	assert_contains(remedy_of(findings, "whole CPUs"), "paranoid=0");
	assert_contains(remedy_of(findings, "kernel names"), "cap_syslog");
	assert_contains(text_of(findings, "locked memory"), "ulimit -l is 1");
	cr_assert(is_limited(findings, "locked memory"));
	assert_contains(remedy_of(findings, "descriptors"), "ulimit -Hn");
	assert_contains(shell_ok("$PREC doctor").out, "limited  kernel mode");
}

Test(stat_doctor, tracefs_once_it_is_mounted)
{
	need_tracefs();
	cr_assert(!is_limited(shell_json(WITH_TRACEFS DOCTOR "'"), "tracefs"));
}

Test(stat_doctor, a_seccomp_filter_is_named)
{
	json_object *findings = shell_json("$WORKLOADS/without_perf " DOCTOR);
	cr_assert(is_limited(findings, "counters") && is_limited(findings, "seccomp"));
	assert_contains(text_of(findings, "counters"), "seccomp");
	assert_contains(text_of(findings, "PMU"), "cannot be tried");
	assert_refused(shell("$WORKLOADS/without_perf $PREC stat true"), "seccomp");
}

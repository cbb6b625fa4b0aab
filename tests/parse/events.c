#include "parse/syntax.h"
#include "tests/parse/check.h"

SCRATCH_SUITE(events);

Test(events, generic_names_need_no_sysfs)
{
	use_machine(machine_folder("empty"));
	assert_means("cycles,faults:u,L1-dcache-misses-store,r1c2,0x1C2:k,4:010",
		     "0:0x0 1:0x2:u 3:0x10100 r1c2 r1c2:k ra");
	assert_means("cpu/cycles,period=100000/", "0:0x0/period=100000/");
	assert_means("cpu/period=7,LLC-loads", "3:0x2/period=7/");
	assert_refused("cpu/event=0x3c/", "no PMU is called 'cpu'", "no hardware counters");
	assert_refused("cpu/cylces/", "no PMU is called 'cpu'", "did you mean 'cycles'");
	assert_refused("cpu/cycles,branches/", "'branches' is a second event", "cycles,branches");
	assert_refused("event=0x3c", "need a core PMU", "prec list");
}

Test(events, formats_and_aliases)
{
	make_server(machine_folder("sys"));
	assert_means("cpu/event=0x28f,umask=3/", "r20000038f");
	assert_means("umask=3,event=0x28f", "r20000038f");
	assert_means("cpu/event=1,event=2/", "r2");
	assert_means("cpu/umask=1,config=0xffff/", "r1ff");
	assert_means("cpu/latency=30,LOADS/", "r1cd/config1=0x1e/");
	assert_means("cpu/event=loads/,plain/inv/k", "r1cd/config1=0x3/ r8001b7:k");
	assert_means("cpu/cycles/,cpu/instructions/", "r76 0:0x1");
	assert_means("cpu/r0x12,skid=2,filter=0xf/", "r12/config3=0xf0/pp");
}

Test(events, parameters)
{
	make_server(machine_folder("sys"));
	assert_means("hv/busy,core=1,index=2/", "hv/r201/");
	assert_means("busy/thread=2,core=1/", "hv/r201/");
	assert_means("hv/index=3,thread=2,busy,core/", "hv/r201/");
	assert_refused("hv/busy,core=1/", "parameter index", "index=N, or thread=N");
	assert_refused("hv/busy,core=1,thread=256/", "256 is too large for index", "255");
	assert_refused("hv/thread=1/", "no term or event 'thread'", "core, index");
}

Test(events, one_head_for_several_pmus)
{
	make_server(machine_folder("sys"));
	assert_means("mc/reads/", "uncore_mc_2/r4/ uncore_mc_10/r5/");
	assert_means("*mc_1?/event=1/,mc/rank=1/", "uncore_mc_10/r1/ uncore_mc_10/r100/");
	assert_names("reads/period=2/u",
		     "uncore_mc_2/reads,period=2/u uncore_mc_10/reads,period=2/u");
	assert_means("{reads,mc/event=9/}:D",
		     "uncore_mc_2/r4/D@0 uncore_mc_2/r9/@0 uncore_mc_10/r5/D@2 uncore_mc_10/r9/@2");
	assert_means("{reads,cs}", "uncore_mc_2/r4/@0 uncore_mc_10/r5/@0 1:0x3@0");

	AUTO_EVENTS events = parsed("cs, mc/reads/");
	const struct event *event = &events.items[1];
	cr_assert(event->cpu_wide && event->per_package && !event->snapshot);
	cr_assert(event->scale == 0.5 && event->cpus.len == 3 && event->cpus.items[2] == 3);
	cr_assert_str_eq(event->unit, "MiB");
	cr_assert_str_eq(event->requested, "mc/reads/");
	cr_assert(events.items[2].scale == 1 && !events.items[2].unit);
}

Test(events, hybrid_machines)
{
	make_hybrid(machine_folder("sys"));
	assert_means("instructions,cs", "0:0x400000001 0:0x900000001 1:0x3");
	assert_means("r3c,little/LLC/", "big/r3c/ little/r3c/ 3:0x900000002");
	assert_means("event=1,wide=2", "big/r1,config1=0x2/");
	assert_names("cpu/cycles,period=5/u", "big/cycles,period=5/u little/cycles,period=5/u");
	assert_names("{cycles,r1}", "big/cycles/@0 big/r1/@0 little/cycles/@2 little/r1/@2");
	AUTO_EVENTS events = parsed("cycles");
	cr_assert(events.items[1].cpus.len == 4 && !events.items[1].cpu_wide);
}

Test(events, leaders_count_from_the_start_of_the_list)
{
	AUTO_EVENTS events = parsed("cs");
	assert_no_error(event_list_parse(&events, "g{faults:kp,dummy}:upDS"));
	cr_assert_str_eq(summary(&events, false), "1:0x3 1:0x2:ukppDS@1 1:0x9:upS@1");
}

Test(events, breakpoints)
{
	assert_means(
		"mem:4096,mem:0x10:x:k,mem:0x10/2:wr/period=3/u,mem:0x10/name=a/",
		"mem:0x1000/4:rw mem:0x10/8:x:k mem:0x10/2:rw/period=3/u mem:0x10/4:rw/name='a'/");
	assert_refused("mem:0x10:rwu", "'rwu'", ":rw:u");
	assert_refused("mem:0x10/8x", "length of mem: needs a number", "digits");
}

Test(events, tracepoints)
{
	make_server(machine_folder("sys"));
	assert_means("sched:sched_switch,9p:9p_request:u", "2:0x12d 2:0x4d:u");
	assert_names("*:*", "9p:9p_request sched:sched_switch sched:sched_wakeup");
	assert_names("sch?d:*up/period=2/k", "sched:sched_wakeup/period=2/k");
	assert_means("{sched:*,cs}", "2:0x12d@0 2:0x12e@0 1:0x3@0");
	AUTO_EVENTS events = parsed("sched:*switch");
	cr_assert_str_eq(events.items[0].tracepoint, "sched/sched_switch");
	assert_refused("sched:sched_swich", "no tracepoint", "'sched:sched_switch'");
	assert_refused("shced:sched_switch", "no tracepoint", "'sched:sched_switch'");
	assert_refused("sched_switch", "unknown event", "'sched:sched_switch'");
	assert_refused("ftrace:bprint", "no tracepoint", "prec list");
	assert_refused("sched:*/event=1/", "'event' is not a built-in term", "period");
}

Test(events, tracefs_that_is_missing_or_closed)
{
	if (!shell("grep -qw tracefs /proc/mounts").status)
		cr_skip_test("tracefs is mounted");
	use_machine(machine_folder("sys"));
	assert_refused("sched:sched_switch", "tracefs is not mounted", "mount -t tracefs");
	make_server(machine_folder("sys"));
	shell_ok("chmod 0 sys/kernel/tracing");
	become_ordinary_user();
	struct outcome outcome = shell("$PREC explain sched:sched_switch");
	chmod("sys/kernel/tracing", 0755);
	assert_contains(outcome.err, "Permission denied");
}

Test(events, built_in_terms)
{
	assert_means("cs/period=5,freq=9,no-inherit=0,overwrite,no-overwrite,time=0/",
		     "1:0x3/freq=9,inherit=1,time=0/");
	assert_means("cs/name='a,b=c',metric-id=x:y,branch_type=u/",
		     "1:0x3/branch_type='u,any',metric-id='x:y',name='a,b=c'/");
	AUTO_EVENTS events = parsed("cs/call-graph=dwarf/,cs/stack-size=1001,call-graph=dwarf/,"
				    "cs/call-graph=dwarf,call-graph=fp/,cs/aux-action=pause/");
	cr_assert(events.items[0].attr.fields.sample_stack_user == 8192 &&
		  !events.items[0].stack_size);
	cr_assert(events.items[1].attr.fields.sample_stack_user == 1008 &&
		  events.items[1].stack_size == 1008);
	cr_assert(!events.items[2].attr.fields.sample_stack_user);
	cr_assert_str_eq(events.items[3].aux_term, "aux-action");
}

Test(events, options_of_the_command_line)
{
	struct call_graph_choice choice;
	assert_no_error(call_graph_parse("dwarf,1001", &choice));
	cr_assert(choice.method == CALL_GRAPH_DWARF && choice.stack_size == 1008 && !choice.depth);
	assert_no_error(call_graph_parse("fp,32", &choice));
	cr_assert(choice.method == CALL_GRAPH_FP && !choice.stack_size && choice.depth == 32);
	assert_error(call_graph_parse("dwarf,65529", &choice), "65528", "");
	assert_error(call_graph_parse("lbr,4", &choice), "'lbr,4'", "fp[,DEPTH]");

	uint64_t filter;
	assert_no_error(branch_filter_parse("any_ret,ind_jmp,call_stack,save_type,k", &filter));
	cr_assert_eq(filter, PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_JUMP |
				     PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_TYPE_SAVE |
				     PERF_SAMPLE_BRANCH_KERNEL);
	assert_error(branch_filter_parse("any,,u", &filter), "''", "any_call");
}

Test(events, errors_give_the_cause_and_a_way_out)
{
	static const char *const cases[][3] = {
		{"cpu-clok", "unknown event 'cpu-clok'", "did you mean 'cpu-clock'"},
		{"cylces:u", "unknown event 'cylces'", "did you mean 'cycles'"},
		{"CYCLES", "unknown event", "did you mean 'cycles'"},
		{"duration_time", "unknown event", "the elapsed, user and system time"},
		{"cpu", "unknown event 'cpu'", "cpu/TERMS/"},
		{"cp/event=1/", "unknown PMU or event 'cp'", "did you mean 'cpu'"},
		{"cpu/evnt=1/", "no term or event 'evnt'", "did you mean 'event'"},
		{"cpu/colour/", "'colour'", "latency, skid, umask"},
		{"cpu/event=0x1000/", "0x1000 is too large for event", "4095 (0xfff)"},
		{"cpu/event=0x1000,event=1/", "0x1000 is too large", "4095"},
		{"cpu/loads=2/", "'loads' is an event", "alone"},
		{"cpu/loads,cycles/", "'cycles' is a second event", "cpu/loads/,cpu/cycles/"},
		{"cs/period=18446744073709551616/", "too large for period", "18446744073709551615"},
		{"cs/period=-1/", "a value for period", "without a sign"},
		{"cs/max-stack=65536/", "65536 is too large for max-stack", "65535"},
		{"cs/stack-size=65529/", "65529 is too large for stack-size", "65528"},
		{"cs/time=2/", "2 is too large for time", "is 1"},
		{"cs/name='a/", "closing quote", "add '"},
		{"cs/call-graph/", "call-graph needs a value", "fp|dwarf"},
		{"cs/period=10:u", "'10:u'", "closing '/'"},
		{"r12345678901234567", "unknown event", "16 hex digits"},
		{"4294967296:0", "too large for the type", "4294967295"},
		{"L1-icache-stores", "L1-icache has no stores", "L1-icache-loads"},
		{"cs:uu", "modifier 'u' is repeated", "once"},
		{"cs:u:k", "modifiers come once", "uk"},
		{"cs:pppp", "modifier 'p'", "ppp"},
		{"cs faults", "unknown modifier 'f'", "commas"},
		{"{cs}u", "modifiers", "}:u"},
		{"{cs/period=1}", "closing '/'", "NAME=VALUE"},
		{"mem:0x10/period=1", "closing '/'", "NAME=VALUE"},
		{"cs;faults", "unexpected ';'", "commas"},
		{" ", "empty", "cycles"},
	};
	make_server(machine_folder("sys"));
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_refused(cases[i][0], cases[i][1], cases[i][2]);
}

Test(events, a_broken_file_spoils_only_its_users)
{
	make_server(machine_folder("sys"));
	assert_refused("cpu/garbled=1/", "format/garbled holds 'config:64'", "config=");
	assert_refused("torn", "events/torn: unexpected ','", "");
	assert_refused("typeless/config=1/", "typeless/type", "");
	assert_means("*/core=1/", "hv/r1/");
}

Test(events, limits)
{
	make_server(machine_folder("sys"));
	AUTO_EVENTS events = parsed(repeated("", "cs,", MAX_EVENTS - 1, "cs"));
	cr_assert_eq(events.len, MAX_EVENTS);
	assert_error(event_list_parse(&events, "cs"), "more than 16384 events", "fewer");
	// The last head has room for only one of its two events.
	event_list_truncate(&events, MAX_EVENTS - 1);
	assert_error(event_list_parse(&events, "reads"), "more than 16384 events", "fewer");
	assert_means(repeated("cs", " ", MAX_EVENT_TEXT - 2, ""), "1:0x3");
	assert_refused(repeated("cs", " ", MAX_EVENT_TEXT - 1, ""), "longer than 65536", "-e");
	assert_refused(repeated("", "{", 60000, ""), "do not nest", "braces");
}

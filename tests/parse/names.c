// The user's own names, and the vendors'.
#include "parse/user_names.h"
#include "parse/vendor.h"
#include "tests/parse/check.h"

SCRATCH_SUITE(names);

Test(names, stand_wherever_an_event_can)
{
	make_server(machine_folder("sys"));
	put_names("mine = cpu/event=0x28f,umask=3,period=9/k\n"
		  "pair = cs,faults\n"
		  "team = {mine,pair}:p\n"
		  "bare = event=1,umask=2\n"
		  "loads = cpu/loads,latency=30/\n"
		  "hv = cs\n");
	assert_means("mine,bare", "r20000038f/period=9/k r201");
	assert_means("mine/umask=1,period=2/u", "r20000018f/period=2/uk");
	assert_names("mine:u,mine/name=x/,pair", "mine:u x cs faults");
	assert_means("{dummy,pair:u}", "1:0x9@0 1:0x3:u@0 1:0x2:u@0");
	assert_means("cs,team:D", "1:0x3 r20000038f/period=9/kpD@1 1:0x3:p@1 1:0x2:p@1");
	assert_means("loads", "r1cd/config1=0x1e/");
	assert_means("hv,hv/core=1/", "1:0x3 hv/r1/");
	assert_refused("{team}", "line 3: this '{'", "do not nest");
	assert_refused("mnie", "unknown event", "did you mean 'mine'");
}

Test(names, files_as_people_type_them)
{
	use_machine(machine_folder("sys"));
	put_names("\xef\xbb\xbf"
		  "a=cs\r\n\r\n  # it's a comment\r\n\tb \t=  faults:u  # another\r"
		  "c = cs/name='#1'/\nd\xc2\xa0= oops");
	assert_means("a,b,c", "1:0x3 1:0x2:u 1:0x3/name='#1'/");
	assert_refused("d", "line 6: unknown event 'oops'", "");
}

Test(names, bad_lines_are_reported_by_number)
{
	use_machine(machine_folder("sys"));
	put_names("a = cs\n\nb cs\n");
	assert_refused("a", "prec/events, line 3: expected '='", "NAME = EVENTS");
	assert_refused("b", "line 3", "");
	assert_means("cs:u", "1:0x3:u");
	put_names("a = cs\na = faults\n");
	assert_refused("a", "line 2: 'a' is already defined on line 1", "");
	put_names("a = # nothing\n");
	assert_refused("a", "line 1: nothing follows", "");
	put_names("\nread = cs\nipc = instructions / cycles\n");
	assert_refused("read", "built-in event", "another name");
	assert_refused("ipc", "line 3", "-M ipc");
	put_bytes(getenv("XDG_CONFIG_HOME"), "prec/events", "a\0=\0", 4);
	assert_refused("a", "NUL bytes", "UTF-8");
}

Test(names, cycles)
{
	use_machine(machine_folder("sys"));
	put_names("a = cs,b\nb = c:u\nc = {a}\nself = self\ntwice = ok,ok\nok = cs\n");
	assert_refused("a", "line 3: a cycle: 'a'", "line 1");
	assert_refused("self", "line 4: a cycle", "");
	assert_means("twice", "1:0x3 1:0x3");
}

Test(names, expansion_is_bounded)
{
	use_machine(machine_folder("sys"));
	AUTO_BUFFER text = {};
	buffer_add_text(&text, "chain0 = cs\ndouble0 = cs\n");
	for (int i = 1; i <= MAX_NAME_DEPTH; i++)
		buffer_printf(&text, "chain%d = chain%d\ndouble%d = double%d,double%d\n", i, i - 1,
			      i, i - 1, i - 1);
	put_names(buffer_string(&text));
	assert_means("chain31", "1:0x3");
	assert_refused("chain32", "too large", "32 deep");
	assert_refused("double31", "more than 16384 events", "");
	put_names(repeated("a = cs\n", "#\n", 1 << 19, ""));
	assert_refused("a", "File too large", "1 MB");
}

static void need_vendor(const char *model)
{
	setenv("LIBPFM_FORCE_PMU", model, 1);
#ifndef __x86_64__
	cr_skip_test("libpfm4 has only this architecture's events");
#endif
	if (!vendor_names_available())
		cr_skip_test("libpfm4 is not installed");
	make_server(machine_folder("sys"));
}

Test(names, of_intel)
{
	need_vendor("skl");
	assert_means("mem_load_retired.l3_miss:u,MEM_LOAD_RETIRED:L3_MISS/inv,period=7/",
		     "r20d1:u r8020d1/period=7/");
	assert_refused("mem_load_retired", "unit mask", "L3_MISS");
	assert_refused("mem_load_retired.l3_miss.u", "modifiers go last", "");
	assert_refused("mem_lod_retired.l3_miss", "unknown event", "'mem_load_retired.l3_miss'");
}

Test(names, of_amd)
{
	need_vendor("amd64_fam17h_zen2");
	assert_means("RETIRED_BRANCH_INSTRUCTIONS,retired_fused_instructions:k",
		     "rc2 r1000000d0:k");
	assert_contains(shell_ok("$PREC list retired_branch").out,
			"retired_branch_instructions_mispredicted");
}

#include "tests/browser/terminal.h"
#include "tests/report/made.h"

TERMINAL_SUITE(browser);

static void make_usual(void)
{
	make_trace("prec.data",
		   EVENTS(EVENT("cpu-clock", .leader = -1, .flags = EVENT_STACKS),
			  EVENT("faults", .leader = -1)),
		   SAMPLES({"main|parse|/lib/libc.so!copy", 40},
			   {"main|print|/lib/libc.so!copy", 20}, {"main|parse", 25},
			   {"start|hash", 15, .comm = "worker", .tid = 11, .cpu = 1},
			   {"touch", 3, .event = 1}));
}

static void open_usual(void)
{
	make_usual();
	terminal_run("$PREC report");
	await("100 samples of cpu-clock");
}

Test(browser, unfolds_callers_and_callees)
{
	open_usual();
	await("^> +60.00% ██████ +\\+ app +libc.so +\\[.\\] copy\n +25.00% ██▌ .*parse");
	press("Enter");
	await("- app .*copy\n +40.00% .*\\+ parse  app\n +20.00% .*\\+ print  app\n +25.00%");
	press("Down Enter");
	await("^> +40.00% .*- parse  app\n +40.00% .* main  app\n +20.00% .*\\+ print");
	press("Left Left");
	await("^> +60.00% .*\\+ app .*copy\n +25.00%");
	press("+");
	await("- print  app\n +20.00% .* main");
	press("Enter c Home Enter");
	await("^> +85.00% +0.00% .*main\n +65.00% .*parse  app\n");
	press("i");
	await("Enter callers");
	press("q");
	await_clean_exit(0);
}

Test(browser, searches_and_zooms)
{
	open_usual();
	press("/ PARx BSpace Enter");
	assert_lacks(await("^/PAR  \\(1 row, 25.00%\\)"), "copy");
	press("Escape");
	await("copy");
	press("d");
	assert_lacks(await("60 samples .*\\(60.00%\\) \\| file libc.so"), "parse");
	press("d End t");
	assert_lacks(await("15 samples .* comm worker"), "copy");
	press("Escape");
	await("^> +15.00% .*hash");
	await("100 samples");
}

Test(browser, switches_event_and_sort)
{
	open_usual();
	press("e");
	await("3 samples  faults");
	press("Down Enter Enter");
	assert_contains(await("no stacks; take them with -g"), "touch");
	press("Tab s Down Down Down Down Down Enter");
	await("^> +60.00% .*libc.so\n +40.00% .*app$");
	press("S cpu Enter");
	await("85.00% .*000\n +15.00% .*001");
	press("t");
	await("85 samples .* tid 10:app");
	press("S smy Enter");
	await("did you mean 'sym'");
	press("S sym_from Enter");
	await("no branches");
	press("'?'");
	await("zoom into the thread");
}

Test(browser, draws_flames)
{
	open_usual();
	press("f");
	// 85 and 65% of 80 columns.
	await("^>all\n\\|main {63}\\|start\n\\|parse {46}\\|print {10}\\|hash");
	press("Down Down Right Enter");
	assert_lacks(await("^>print\n\\|copy$"), "parse");
	await("^20.00% \\(self 0.00%\\)  print");
	press("/ copy Enter");
	await("on 60.00% of stacks");
}

Test(browser, annotates_at_the_hottest_line)
{
	shell_ok("$PREC -q -- $WORKLOADS/shares 300");
	terminal_run("$PREC report --symbol sixty");
	await("sixty");
	press("a");
	await("^>.*BURN_MS\\(ms \\* 0.6\\)");
	press("Enter");
	await("^> +[0-9.]+% +[0-9a-f]{4,} ");
	press("BSpace");
	await("^>.*BURN_MS");
	press("q q");
	await_clean_exit(0);
}

Test(browser, shows_losses_and_truncation)
{
	make_trace("prec.data", SAMPLES({"main|work", 3}, {"deep", .end = STACK_COPY_TOO_SMALL}),
		   .losses = {.samples = 7}, .unfinished = true);
	terminal_run("$PREC report");
	await("7 lost \\| 25.00% truncated \\| w: 3 notes \\| prec.data is incomplete");
	press("End Enter");
	await("25.00% .*\\[truncated\\]");
	press("w");
	assert_contains(await("lost 7 samples"), "dwarf,65528");
}

#define HOSTILE "a\n\033[2J\xff\xc2\x9b%n"
#define SHOWN "a\\\\x0a\\\\x1b\\[2J\\\\xff\\\\xc2\\\\x9b%n"
#define WIDE "名前名前名前名前名前名前名前名前名前名前名前名前名前名前名前名前名前名前名前名前名前"

Test(browser, survives_any_name_at_any_size)
{
	make_trace("prec.data", EVENTS(EVENT(HOSTILE, .leader = -1, .flags = EVENT_STACKS)),
		   SAMPLES({HOSTILE "|/lib/" HOSTILE "!" HOSTILE, 3, .comm = HOSTILE},
			   {"main|" WIDE "e\xcc\x81\xf3\xa0\x80\x80", .comm = "名前"}));
	terminal_run("$PREC report");
	await("75.00% .*\\\\xc2\\\\x9b%n\n +25.00% .*名前.*\n\n");
	static const int sizes[][2] = {{1, 1}, {2, 4}, {13, 3}, {31, 5}, {61, 2}};
	for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
		terminal_resize(sizes[i][0], sizes[i][1]);
		press("Home Enter NPage Tab w q f Down Down Left f t t c n '?' End q");
		press(i % 2 ? "/ 名 Enter / Enter" : "e Enter");
	}
	terminal_resize(200, 30);
	press("c Home t d");
	await("samples of " SHOWN " .* comm " SHOWN " \\| file " SHOWN);
	press("f");
	await("^." SHOWN "\n." SHOWN);
	press("q");
	await_clean_exit(0);
}

Test(browser, reads_stdin_more_than_once)
{
	make_usual();
	terminal_run("cat prec.data | NO_COLOR=1 $PREC report -i -");
	await("cpu-clock \\| stdin");
	press("Enter");
	await("20.00% .*print");
	assert_lacks(shell_ok("tmux -S tmux.socket capture-pane -pe").out, "[31m");
}

Test(browser, reads_perf_data_that_is_gone_by_then)
{
	shell_ok("$PREC -qg -- $WORKLOADS/shares 200 && $PREC export --format perf -o perf.data");
	terminal_run("$PREC report -i perf.data");
	await("sixty");
	shell_ok("rm perf.data");
	press("f");
	await("\\|main");
}

Test(browser, gives_the_function_the_room_and_shows_whole_names)
{
	make_trace(
		"prec.data",
		SAMPLES({"main|a_function_with_a_name_of_36_letters", 2, .comm = "a-long-command"},
			{"main|/lib/libc.so!" WIDE "end", .comm = "a-long-command"}));
	terminal_run("$PREC report");
	assert_lacks(await("^>.* app +\\[.\\] a_function_with_a_name_of_36_letters$"), "Command");
	press("Down v");
	await("Command: a-long-command\n.*libc.so\n - Symbol: \\[.\\] (名前)+\n +(名前)+end$");
	press("q f End v");
	await("Symbol: a_function.*\n.*/made/app");
	terminal_resize(160, 24);
	press("q f");
	await("a-long-command +app");
}

Test(browser, wraps_a_long_message)
{
	open_usual();
	terminal_resize(50, 24);
	press("S trace Enter");
	await("^the trace has no tracepoint.*\n.*sched:sched_switch$");
}

Test(browser, keeps_to_ascii_in_another_locale)
{
	make_trace("prec.data", SAMPLES({"名前é", 3}, {"plain"}));
	terminal_run("LC_ALL=de_DE.ISO-8859-1 $PREC report");
	await("75.00% ########   \\+ app .*\\[.\\] \\?{5}\n");
}

Test(browser, pages_through_flames)
{
	make_trace("prec.data", SAMPLES({"a|b|c|d|e|f|g|h|i|j|k|l|m|n|o|p|q|r|s|t|u|v|w|x|y|z"}));
	terminal_run("$PREC report");
	await("1 sample");
	press("f NPage");
	await("^>v$");
	press("End");
	await("^>z$");
	press("PPage");
	await("^>d$");
}

Test(browser, prints_text_where_it_cannot_or_should_not_draw)
{
	make_usual();
	terminal_run("for term in dumb no-such-terminal ''; do TERM=$term $PREC report; done; "
		     "$PREC report --stdio; $PREC report | cat; $PREC report --comm nobody");
	await_clean_exit(0);
	await("--comm nobody matches nothing");
	cr_assert_str_eq(
		shell_ok("tmux -S tmux.socket capture-pane -p -S - | grep -c '60.00%%.*copy'").out,
		"5\n");
}

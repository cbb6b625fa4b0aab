#include "base/buffer.h"
#include "tests/report/made.h"

SCRATCH_SUITE(flame);

// What the steps of browse.js read from the page of `prec flame ARGUMENTS`.
static json_object *browse(const char *arguments, const char *steps)
{
	need_program("chromium");
	need_program("node");
	shell_ok("$PREC flame %s", arguments);
	return shell_json("node $SOURCE/tests/flame/browse.js flame.html %s", steps);
}

#define assert_read(readings, position, part) \
	assert_contains(json_text(readings, "/%d", position), part)

static void make_phases(void)
{
	make_trace(
		"prec.data",
		EVENTS(EVENT("cpu-clock", .leader = -1, .flags = EVENT_NANOSECONDS | EVENT_STACKS),
		       EVENT("faults", .leader = -1, .flags = EVENT_STACKS)),
		SAMPLES({"main|parse|copy", 50}, {"main|parse|parse|kernel!read", 10, .ms = 100},
			{"main|touch", 2, 7, .event = 1, .ms = 500},
			{"main|draw|copy", 30, .tid = 11, .ms = 900},
			{"main|off-cpu!0x0", 1, 10000, .ms = 1000}),
		.losses.samples = 3);
}

Test(flame, zooms_searches_and_inverts)
{
	make_phases();
	json_object *page = browse(
		"", "'hover 0.1 3' 'hover 0.95 3' 'color 0.1 4' 'color 0.55 5' 'zoom 0.7 3' "
		    "'hover 0.1 3' 'key Escape' 'hover 0.1 3' 'key /' 'type parse|read' "
		    "'read matched' 'click inverted' 'hover 0.1 1' 'hover 0.7 2' 'read notes'");
	assert_read(page, 0, "parse app · user Total 60.00% 60 µs 60 samples Self 0.00%");
	assert_read(page, 1, "off-CPU Total 10.00%");
	cr_assert_gt(json_number(page, "/2/0"), json_number(page, "/2/2"), "user code is warm");
	cr_assert_lt(json_number(page, "/3/0"), json_number(page, "/3/2"), "the kernel is blue");
	assert_read(page, 4, "draw app · user Total 30.00%");
	assert_read(page, 5, "parse");
	cr_assert_str_eq(json_text(page, "/6"), "60.00% matched");
	assert_read(page, 7, "copy app · user Total 80.00%");
	assert_read(page, 8, "draw app · user Total 30.00%");
	assert_read(page, 9, "lost 3 samples");
}

Test(flame, picks_a_time_a_thread_an_event_and_a_theme)
{
	make_phases();
	json_object *page = browse(
		"", "'drag 0.5 0.95' 'read summary' 'hover 0.1 3' 'click reset' 'focus thread' "
		    "'key ArrowDown' 'key ArrowDown' 'read summary' 'focus event' "
		    "'key ArrowDown' 'hover 0.5 3' 'prefer dark' 'read theme' 'click theme' "
		    "'read theme'");
	assert_read(page, 0, " 30 samples · 30 µs · from 500 ms to 95");
	assert_read(page, 1, "draw app · user Total 100.00%");
	assert_read(page, 2, " 61 samples · 70 µs");
	assert_read(page, 3, "touch app · user Total 100.00% 14 events");
	assert_read(page, 4, "Light");
	assert_read(page, 5, "Dark");
}

Test(flame, a_slow_graph_follows_a_drag_once_the_pointer_rests)
{
	make_trace("prec.data", SAMPLES({"early", 10}, {"late", 30, .ms = 999}));
	json_object *page =
		browse("", "'evaluate state.selectingMs = 1000' 'hold 0 0.5' "
			   "'evaluate state.postponed > 0 ? 1 : 0' 'rest 200' 'read summary'");
	cr_assert_eq(json_number(page, "/1"), 1);
	assert_read(page, 2, "10 samples");
}

Test(flame, a_wait_lies_in_all_the_time_that_it_took)
{
	make_trace("prec.data",
		   EVENTS(EVENT("wall", .leader = -1, .flags = EVENT_NANOSECONDS | EVENT_STACKS)),
		   SAMPLES({"work", .period = 1000000},
			   {"read|off-cpu!0x0", .period = 900000000, .ms = 900},
			   {"work", .period = 1000000, .ms = 999}));
	json_object *page = browse(
		"",
		"'drag 0.2005 0.4995' 'hover 0.5 2' 'drag 0 1' 'read summary' "
		"'evaluate timeline.bars.filter(bar => bar.some(Boolean)).length / timeline.bars.length'");
	assert_read(page, 0, "read app · user Total 100.00% 300 ms");
	assert_read(page, 1, "3 samples · 902 ms");
	assert_near(json_number(page, "/2"), 0.95, 0.03);
	assert_read(browse("", "'drag 0.8015 0.9495' 'read summary'"), 0, "1 sample · 100 ms");
}

Test(flame, a_narrow_frame_keeps_the_end_of_its_name)
{
	make_trace("prec.data",
		   SAMPLES({"rest", 70},
			   {"a_long_namespace::Table<int, std::less<int> >::find(int) const", 12},
			   {"a_long_namespace::(anonymous namespace)::operator< <char>", 10},
			   {"<a_long_crate::Map<I> as core::Iterator>::fold", 8}));
	json_object *page =
		browse("", "'evaluate graph.rows[2].map(box => box.frame.label).join()'");
	cr_assert_str_eq(json_text(page, "/0"), "rest,Table::find const,operator<,fold");
}

Test(flame, a_real_recording_shows_files_and_lines)
{
	shell_ok("$PREC -q -- $WORKLOADS/shares 200");
	json_object *page = browse("-S sixty", "'hover 0.1 2' 'read notes'");
	assert_read(page, 0, "sixty shares");
	assert_read(page, 0, "shares.c:");
	assert_read(page, 1, "record with -g");
}

Test(flame, colours_by_change)
{
	make_trace("old", SAMPLES({"/v1!main|/v1!grew.isra.0", 200, .comm = "v1"},
				  {"/v1!main|/v1!shrank", 700}, {"/v1!main|/v1!gone", 100}));
	make_trace("prec.data", SAMPLES({"main|grew", 800}, {"main|shrank", 200}));
	const char *picture = shell_ok("$PREC flame --diff old --format svg -o -").out;
	assert_contains(picture, "grew (800 samples, 80.00%, was 20.00%)");
	cr_assert_eq(shell("$PREC flame --diff old -o old").status, 1);

	json_object *page = browse("--diff old", "'color 0.5 2' 'color 0.9 2' 'hover 0.5 2' "
						 "'click old' 'hover 0.95 2'");
	cr_assert_gt(json_number(page, "/0/0"), json_number(page, "/0/2") + 50);
	cr_assert_lt(json_number(page, "/1/0"), json_number(page, "/1/2") - 50);
	assert_read(page, 2, "Old 20.00% 200 µs 200 samples New 80.00%");
	assert_read(page, 3, "gone v1");
}

#define HOSTILE "</script><script>alert(1)</script><!--\"'&\n\xff\xef\xbf\xbf"
#define SHOWN "</script><script>alert(1)</script><!--\"'&\\x0a\\xff"

Test(flame, names_stay_text)
{
	make_trace("prec.data", EVENTS(EVENT(HOSTILE, .leader = -1)),
		   SAMPLES({"{{script}}|/lib/<b>!" HOSTILE, .comm = "<img src=x>"}));
	json_object *page =
		browse("--title '</title><i>'",
		       "'hover 0.5 1' 'hover 0.5 3' 'read notes' 'read title' 'read thread'");
	assert_read(page, 0, "<img src=x>");
	assert_read(page, 1, SHOWN);
	assert_read(page, 2, SHOWN);
	assert_read(page, 3, "</title><i>");
	assert_read(page, 4, "<img src=x>");

	shell_ok("$PREC flame -o flame.svg");
	json_object *picture = shell_json(
		"node $SOURCE/tests/flame/browse.js flame.svg "
		"'evaluate document.querySelectorAll(\"parsererror, script, img\").length' "
		"'evaluate [...document.querySelectorAll(\"title\")].map(each => each.textContent)'");
	cr_assert_eq(json_number(picture, "/0"), 0);
	cr_assert_eq(json_length(picture, "/1"), 4);
	assert_contains(json_text(picture, "/1/3"), SHOWN);
}

Test(flame, holds_100000_stacks)
{
	const uint32_t count = 100000;
	struct made_sample *samples = until_test_end(mem_alloc(count + 1, sizeof(*samples)));
	AUTO_BUFFER stacks = {};
	for (uint32_t i = 0; i < count; i++)
		buffer_printf(&stacks, "a%u|b%u|c%u|d%u|e%u%c", i % 10, i / 10 % 10, i / 100 % 10,
			      i / 1000 % 10, i / 10000, 0);
	for (uint32_t i = 0; i < count; i++)
		samples[i] = (struct made_sample){stacks.items + i * sizeof("a0|b0|c0|d0|e0"),
						  .ms = i / 10};
	make_trace("prec.data", .samples = samples);
	json_object *page = browse("", "'key /' 'type e3|a3' 'read matched' 'zoom 0.055 3' "
				       "'zoom 0.055 5' 'hover 0.05 6'");
	assert_read(page, 0, "19.00% matched");
	assert_read(page, 1, "e0 app · user Total 0.00% 1 µs 1 sample");
}

Test(flame, writes_where_and_what_it_is_asked)
{
	make_phases();
	const char *page = shell_ok("$PREC flame -o -").out;
	assert_contains(page, "default-src 'none'");
	assert_lacks(page, "://");
	assert_contains(shell_ok("$PREC flame -o a.SVG").err, "--event picks another");
	assert_contains(shell_ok("cat a.SVG").out, "parse (60 samples, 60.00%)");
	cr_assert_eq(shell("$PREC flame -o prec.data").status, 1);
	cr_assert_eq(shell("$PREC flame -o /dev/full").status, 1);
	cr_assert_eq(shell("$PREC flame --format png").status, 2);
	assert_contains(shell_ok("$PREC flame -c typo -o a.svg").err,
			"--comm typo matches nothing");
	assert_read(browse("-c typo", "'read empty'"), 0, "No samples");
}

Test(flame, a_picture_of_another_kind_is_refused)
{
	make_phases();
	struct outcome outcome = shell("$PREC flame -o x.PNG");
	cr_assert_eq(outcome.status, 2);
	assert_contains(outcome.err, ".html or .svg");
	shell_ok("test ! -e x.PNG && $PREC flame -o x.png --format svg && $PREC flame -o x.1");
}

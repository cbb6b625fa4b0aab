#include "report/json.h"
#include "tests/report/made.h"
#include "tests/support/random.h"

SCRATCH_SUITE(report_text);

#define HOSTILE "a;\"\n\033[2J\xff\xc2\x9b\\"

static void make_hostile(void)
{
	make_trace("prec.data",
		   EVENTS(EVENT(HOSTILE, .leader = -1, .flags = EVENT_STACKS | EVENT_TEXT)),
		   SAMPLES({"</script>" HOSTILE "|/lib/" HOSTILE "!" HOSTILE, .comm = HOSTILE,
			    .text = HOSTILE},
			   {"/lib/" HOSTILE "!0x10", .comm = HOSTILE}),
		   .metric = &(struct trace_metric){HOSTILE, "e0"});
}

Test(report_text, hostile_names_never_reach_an_output_raw)
{
	static const char *const calls[] = {
		"report",
		"report --header --children -g",
		"report -g flat",
		"report -g folded",
		"report -s pid,tid,trace,srcline,inline",
		"report -t ,",
		"report --json -g",
		"info",
		"info --json",
		"export --format folded",
		"report --event x",
		"export --format folded --comm $'\\e'",
	};
	make_hostile();
	for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
		const char *out = shell("$PREC %s 2>&1", calls[i]).out;
		cr_assert(*out && !strpbrk(out, "\033\xff\x9b"), "%s", calls[i]);
		cr_assert(!strstr(out, "\"\n"), "%s breaks a line:\n%s", calls[i], out);
	}
}

Test(report_text, hostile_names_add_no_frame_and_survive_json)
{
	make_hostile();
	cr_assert_str_eq(shell_ok("$PREC export --format folded | awk -F';' '{print NF}'").out,
			 "3\n2\n");
	cr_assert_str_eq(shell_ok("$PREC report -q -t ';' | awk -F';' 'NF {print NF}'").out,
			 "5\n5\n");
	json_object *report = shell_json("$PREC report --json -g");
	cr_assert_str_eq(json_text(report, "/events/0/rows/0/sym"),
			 "a;\"\n\033[2J\xef\xbf\xbd\xc2\x9b\\");
	assert_lacks(shell_ok("$PREC report --json -g").out, "</script");
}

Test(report_text, json_strings_round_trip)
{
	const char *text = "tab\t, é, 名, 🙂, \xe2\x80\xa8, <!-- a<b";
	AUTO_BUFFER out = {};
	json_put_string(&out, NULL, text);
	json_object *parsed = json_tokener_parse(buffer_string(&out));
	cr_assert_str_eq(json_object_get_string(parsed), text);
	json_object_put(parsed);
}

static const char *fitted(const char *name, size_t width)
{
	struct buffer out = {};
	cr_assert_leq(output_name(&out, name, width), width);
	return until_test_end(buffer_string(&out));
}

Test(report_text, long_names_lose_their_deepest_arguments_first)
{
	const char *name = "std::map<std::pair<int, long>, std::less<void> >::find";
	cr_assert_str_eq(fitted(name, 60), name);
	cr_assert_str_eq(fitted(name, 50), "std::map<std::pair<...>, std::less<...> >::find");
	cr_assert_str_eq(fitted(name, 30), "std::map<...>::find");
	cr_assert_str_eq(fitted(name, 12), "std...::find");
	cr_assert_str_eq(fitted("a::read(void (*)(int), long) const", 20), "a::read(...) const");
	cr_assert_str_eq(fitted("<Vec<some::Item> as Drop>::drop", 25), "<Vec<...> as Drop>::drop");
	cr_assert_str_eq(fitted("stream<character>::operator<<", 25), "stream<...>::operator<<");
}

Test(report_text, any_name_fits_any_width)
{
	static const char *const pieces[] = {"<", ">", "a",  "::",   "operator", "(",
					     ")", " ", "名", "\xff", "\n",	 "->"};
	uint64_t seed = 1;
	for (int i = 0; i < 2000; i++) {
		AUTO_BUFFER name = {};
		for (uint32_t count = random_below(&seed, 30); count; count--)
			buffer_add_text(&name, pieces[random_below(&seed, ARRAY_LEN(pieces))]);
		const char *text = fitted(buffer_string(&name), random_below(&seed, 40));
		AUTO_BUFFER again = {};
		text_add_printable(&again, text);
		cr_assert_str_eq(buffer_string(&again), text);
	}
}

Test(report_text, names_are_cut_only_for_a_terminal)
{
	need_program("script");
	char name[300] = {};
	memset(name, 'x', sizeof(name) - 1);
	make_trace("prec.data", SAMPLES({name}));
	assert_contains(shell_ok("$PREC report").out, name);
	const char *longest =
		shell_ok(
			"NO_COLOR=1 script -qc 'stty cols 70; $PREC report --stdio -g' /dev/null | tr -d '\\r' | wc -L")
			.out;
	cr_assert_str_eq(longest, "70\n");
}

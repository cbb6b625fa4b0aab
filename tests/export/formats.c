#include "base/buffer.h"
#include "tests/report/made.h"

SCRATCH_SUITE(export);

#define HOSTILE "a;\"\n\033[2J\xff<!--"
#define PPROF "go tool pprof -symbolize=none"

static void make_threads(void)
{
	make_trace("prec.data", SAMPLES({"main|parse|read", .ms = 3, .period = 4000000},
					{"main|work", .ms = 1, .count = 2, .period = 1000000},
					{"main", .ms = 4, .period = 1000000},
					{"main|parse|read", .ms = 5, .period = 1000000},
					{"loop|kernel!sleep", .ms = 2, .tid = 11, .comm = "helper",
					 .period = 2000000, .end = STACK_NO_RULE}));
}

// As "main;work=2 main=1", in the order of the file.
static const char *speedscope_stacks(json_object *root, int thread)
{
	json_object *profile = json_at(root, "/profiles/%d", thread);
	struct buffer text = {};
	for (size_t i = 0; i < json_length(profile, "/samples"); i++) {
		for (size_t j = 0; j < json_length(profile, "/samples/%zu", i); j++)
			buffer_printf(&text, "%s%s", j ? ";" : "",
				      json_text(root, "/shared/frames/%.0f/name",
						json_number(profile, "/samples/%zu/%zu", i, j)));
		buffer_printf(&text, "=%.0f ", json_number(profile, "/weights/%zu", i));
	}
	return until_test_end(buffer_string(&text));
}

// As "work<main@1.5=2 ", with the time and the weight.
static const char *firefox_stacks(json_object *root, int position)
{
	json_object *thread = json_at(root, "/threads/%d", position);
	struct buffer text = {};
	for (size_t i = 0; i < json_length(thread, "/samples/stack"); i++) {
		for (json_object *stack = json_at(thread, "/samples/stack/%zu", i); stack;) {
			int row = json_object_get_int(stack);
			double frame = json_number(thread, "/stackTable/frame/%d", row);
			double function = json_number(thread, "/frameTable/func/%.0f", frame);
			double name = json_number(thread, "/funcTable/name/%.0f", function);
			stack = json_object_array_get_idx(json_at(thread, "/stackTable/prefix"),
							  (size_t)row);
			buffer_printf(&text, "%s%s", json_text(thread, "/stringArray/%.0f", name),
				      stack ? "<" : "");
		}
		buffer_printf(&text, "@%g=%g ", json_number(thread, "/samples/time/%zu", i),
			      json_number(thread, "/samples/weight/%zu", i));
	}
	return until_test_end(buffer_string(&text));
}

Test(export, speedscope_has_each_thread_in_time_order)
{
	make_threads();
	json_object *root = shell_json("$PREC export --format speedscope");
	cr_assert_str_eq(speedscope_stacks(root, 0), "main;work=2000000 main;parse;read=4000000 "
						     "main=1000000 main;parse;read=1000000 ");
	cr_assert_str_eq(speedscope_stacks(root, 1), "[truncated];loop;sleep=2000000 ");
	cr_assert_str_eq(json_text(root, "/profiles/1/name"), "helper 10/11");
	cr_assert_str_eq(json_text(root, "/profiles/1/unit"), "nanoseconds");
}

Test(export, firefox_has_times_and_weights)
{
	make_threads();
	json_object *root = shell_json("$PREC export --format firefox");
	cr_assert_str_eq(firefox_stacks(root, 0), "work<main@0=1 work<main@0=1 read<parse<main@2=4 "
						  "main@3=1 read<parse<main@4=1 ");
	cr_assert_str_eq(firefox_stacks(root, 1), "sleep<loop<[truncated]@1=2 ");
	cr_assert_str_eq(json_text(root, "/meta/categories/%.0f/name",
				   json_number(root, "/threads/1/stackTable/category/2")),
			 "Kernel");
}

Test(export, json_formats_survive_hostile_names_and_empty_profiles)
{
	make_trace("prec.data", SAMPLES({"/\n\xff!</script>", .comm = HOSTILE}));
	cr_assert_str_eq(speedscope_stacks(shell_json("$PREC export --format speedscope"), 0),
			 "</script>=1000 ");
	cr_assert_str_eq(json_text(shell_json("$PREC export --format firefox"), "/threads/0/name"),
			 "a;\"\n\033[2J\xef\xbf\xbd<!--");
	const char *out =
		shell_ok("for f in firefox speedscope; do $PREC export --format $f; done").out;
	cr_assert(!strpbrk(out, "\033\xff") && !strstr(out, "</") && !strstr(out, "<!"));
	cr_assert_eq(json_length(shell_json("$PREC export --format firefox -c x"), "/threads"), 0);
	cr_assert_eq(json_length(shell_json("$PREC export --format speedscope -c x"), "/profiles"),
		     0);
}

Test(export, pprof_agrees_with_the_report)
{
	need_program("go");
	shell_ok("$PREC -q -g -e cpu-clock $WORKLOADS/shares && $PREC export --format pprof -o p");
	json_object *report = shell_json("$PREC report --json -s sym");
	for (size_t i = 0; i < MIN(json_length(report, "/events/0/rows"), 3); i++) {
		json_object *row = json_at(report, "/events/0/rows/%zu", i);
		const char *flat = shell_ok(PPROF " -top -noinlines -nodefraction=0 -unit=ns p | "
						  "awk '$6 == \"%s\" {print $1}'",
					    json_text(row, "/sym"))
					   .out;
		assert_near(strtod(flat, NULL), json_number(row, "/period"), 0);
	}
	const char *top = shell_ok(PPROF " -top p").out;
	assert_contains(top, "File: shares\nBuild ID: ");
	assert_contains(top, "Type: cpu\n");
}

Test(export, pprof_has_lines_and_inlined_frames)
{
	need_program("go");
	shell_ok("cc -O2 -g -o inlines $SOURCE/tests/workloads/report/inlines.c && "
		 "$PREC -q -g -e cpu-clock ./inlines && $PREC export --format pprof -o p");
	const char *top = shell_ok(PPROF " -top -lines p").out;
	assert_contains(top, "inlines.c:6 (inline)\n");
	assert_contains(top, "inlines.c:16\n");
}

Test(export, pprof_has_every_event_labels_and_losses)
{
	need_program("go");
	make_trace("prec.data", .losses = {.samples = 7},
		   EVENTS(EVENT("cycles", .leader = -1, .flags = EVENT_STACKS),
			  EVENT("faults", .leader = -1, .flags = EVENT_STACKS)),
		   SAMPLES({"main|work", .count = 3},
			   {HOSTILE, .event = 1, .period = 5, .tid = 12, .comm = HOSTILE}));
	const char *raw =
		shell_ok("$PREC export --format pprof -o p && " PPROF " -raw p | tr -s ' '").out;
	assert_contains(raw,
			"cycles_samples/count cycles/count[dflt] faults_samples/count faults/");
	assert_contains(raw, " 3 3000 0 0: ");
	assert_contains(raw, " 0 0 1 5: ");
	assert_contains(raw, "comm:[a;\"\\x0a\\x1b[2J\\xff<!--]");
	assert_contains(raw, "tid:[12]");
	assert_contains(raw, "lost");
	cr_assert(!strpbrk(raw, "\033\xff"));
	cr_assert_eq(shell("$PREC export --format pprof -o /dev/full").status, 1);
}

static void need_npm_package(const char *variable)
{
	if (shell("test -e \"$%s\"/package.json", variable).status)
		cr_skip_test("%s is missing: `make deps test` fetches it with npm",
			     getenv(variable) ?: variable);
}

Test(export, speedscope_itself_loads_it)
{
	need_program("chromium");
	need_npm_package("SPEEDSCOPE");
	make_threads();
	const char *page =
		shell_ok(
			"echo \"speedscope.loadFileFromBase64('p.json', "
			"'$($PREC export --format speedscope | base64 -w0)')\" >p.js && "
			"chromium --headless %s --disable-gpu --enable-unsafe-swiftshader "
			"--disable-quic --no-first-run --disable-background-networking "
			"--disable-component-update --disable-sync --user-data-dir=browser "
			"--virtual-time-budget=5000 --dump-dom "
			"\"file://$SPEEDSCOPE/dist/release/index.html#localProfilePath=$PWD/p.js\"",
			geteuid() ? "" : "--no-sandbox")
			.out;
	assert_contains(page, "app 10/10");
}

Test(export, the_firefox_profiler_itself_loads_it)
{
	need_npm_package("PROFILER_CLI");
	if (shell("node -e 'process.exit(+(parseInt(process.versions.node) < 20))'").status)
		cr_skip_test("needs Node.js 20");
	make_threads();
	// Its own `load` gives the daemon only half a second to start.
	const char *tree =
		shell_ok(
			"$PREC export --format firefox -o p.json; "
			"export PROFILER_CLI_SESSION_DIR=$PWD PROFILER_CLI_NO_SYMBOLICATE=1; "
			"cli() { node \"$PROFILER_CLI\"/dist/profiler-cli.js \"$@\" --session s; }; "
			"cli --daemon $PWD/p.json & "
			"until grep -qsE 'loaded successfully|ERROR' s.log; do kill -0 $! || exit; sleep 0.1; done; "
			"cli thread select t-0 && cli thread samples-top-down")
			.out;
	assert_contains(tree, "app!main [total: 100.0%, self: 12.5%]");
	assert_contains(tree, "app!read [total: 62.5%, self: 62.5%]");
}

Test(export, the_deepest_stacks_are_whole)
{
	AUTO_BUFFER stack = {};
	for (int i = 0; i < MAX_STACK_FRAMES; i++)
		buffer_printf(&stack, "%sf%d", i ? "|" : "", i % 3);
	make_trace("prec.data", SAMPLES({buffer_string(&stack), .count = 2}));
	cr_assert_eq(json_length(shell_json("$PREC export --format speedscope"),
				 "/profiles/0/samples/0"),
		     MAX_STACK_FRAMES);
	assert_near(json_number(shell_json("$PREC export --format firefox"),
				"/threads/0/stackTable/length"),
		    MAX_STACK_FRAMES, 0);
	assert_near(strtod(shell_ok("$PREC script | grep -c /made/app").out, NULL),
		    2 * MAX_STACK_FRAMES, 0);
}

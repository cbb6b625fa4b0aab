#include "tests/support/random.h"
#include "tests/symbols/lookup.h"
#include "tests/workloads/symbols/dump_records.h"

#include "base/clock.h"
#include "report/symbols/jit/code_map.h"

#include <fcntl.h>

LOOKUP_SUITE(jit_names);

#define LAST_CALL UINT64_MAX
#define assert_name_at(file, address, time_ns, expected) \
	cr_assert_str_eq(lookup_name_at_time(file, address, time_ns), expected)
#define assert_name_now(file, address, expected) \
	assert_name_at(file, address, clock_ns(CLOCK_MONOTONIC), expected)

// A process with pid 7 that has just started, whose /tmp is the scratch folder.
static struct code_file *start_process(void)
{
	struct code_file *file = lookup_code_of_kind(CODE_JIT, "[JIT] tid 7");
	file->jit.tmp_fd = file->fd = open(".", O_PATH | O_CLOEXEC);
	file->jit.own_pid = 7;
	file->jit.uid = geteuid();
	file->jit.started_ns = clock_ns(CLOCK_REALTIME) - NS_PER_S;
	return file;
}

static void add_to_map(const char *text)
{
	FILE *map = mem_check(fopen("perf-7.map", "a"));
	fputs(text, map);
	fclose(map);
}

Test(jit_names, read_a_map_as_people_write_it)
{
	struct code_file *file = start_process();
	add_to_map("1000 10 JS:*plain /a b.js:1\n\n0x2000 0X10 crlf\r\n  3000\t10   spaced  \n"
		   "nonsense\n4000 10\n5000 0 empty\n-10 20 negative\nfffffffffffffff8 10 wraps\n");
	shell_ok("printf '6000 10 %%0100000d 7000 10 tail\\n8000 10 after\\n' 0 >> perf-7.map");
	assert_name_now(file, 0x100f, "JS:*plain /a b.js:1");
	assert_name_now(file, 0x2000, "crlf");
	assert_name_now(file, 0x3000, "spaced");
	assert_name_now(file, 0x8000, "after");
	cr_assert_eq(strlen(lookup_name(file, 0x6000)), MAX_JIT_NAME);
	static const uint64_t unnamed[] = {0, 0xfff, 0x1010, 0x4000, 0x5000, 0x7000, UINT64_MAX};
	for (size_t i = 0; i < ARRAY_LEN(unnamed); i++)
		assert_name_now(file, unnamed[i], "");
}

Test(jit_names, follow_a_map_that_appears_and_grows)
{
	struct code_file *file = start_process();
	assert_name_now(file, 0x1000, "");
	add_to_map("1000 10 first\n2000 10 sec");
	assert_name_now(file, 0x1000, "first");
	assert_name_now(file, 0x2000, "");
	add_to_map("ond\n3000 10 no newline");
	shell_ok("rm perf-7.map");
	assert_name_now(file, 0x2000, "second");
	assert_name_at(file, 0x3000, LAST_CALL, "no newline");
}

Test(jit_names, look_once_for_a_batch_and_always_at_the_last_call)
{
	struct code_file *file = start_process();
	uint64_t sampled_ns = clock_ns(CLOCK_MONOTONIC);
	assert_name_at(file, 0x1000, sampled_ns, "");
	add_to_map("1000 10 late\n2000 10 one\n2000 10 other\n");
	assert_name_at(file, 0x1000, sampled_ns, "");
	assert_name_at(file, 0x1000, LAST_CALL, "late");
	assert_name_at(file, 0x2000, LAST_CALL, "");
}

Test(jit_names, take_the_last_line_that_was_there_at_the_time)
{
	struct code_file *file = start_process();
	add_to_map("1000 100 replaced\n1000 100 first\n");
	assert_name_now(file, 0x1010, "first");
	uint64_t before_ns = clock_ns(CLOCK_MONOTONIC);
	usleep(50000);
	add_to_map("1010 10 second\n");
	assert_name_now(file, 0x1010, "second");
	assert_name_at(file, 0x1010, before_ns, "first");
}

Test(jit_names, notice_a_map_written_afresh)
{
	struct code_file *file = start_process();
	add_to_map("1000 10 first\n");
	assert_name_now(file, 0x1000, "first");
	shell_ok("printf '1000 10 in place\\n2000 10 more\\n' > perf-7.map");
	assert_name_now(file, 0x1000, "in place");
	shell_ok("echo 1000 10 renamed > new && mv new perf-7.map");
	assert_name_now(file, 0x1000, "renamed");
}

Test(jit_names, skip_what_an_earlier_process_left)
{
	shell_ok("echo 1000 10 stale > perf-7.map && touch -d '1 minute ago' perf-7.map");
	struct code_file *file = start_process();
	assert_name_now(file, 0x1000, "");
	add_to_map("2000 10 fresh\n");
	assert_name_now(file, 0x2000, "fresh");
	assert_name_at(file, 0x1000, LAST_CALL, "");
}

static void assert_map_refused(const char *command)
{
	struct code_file *file = start_process();
	shell_ok("rm -f perf-7.map; echo 1000 10 planted > planted && %s perf-7.map", command);
	cr_assert_str_empty(lookup_name_at_time(file, 0x1000, LAST_CALL), "%s", command);
}

Test(jit_names, refuse_a_map_that_is_no_plain_file)
{
	assert_map_refused("ln -s planted");
	assert_map_refused("ln planted");
	assert_map_refused("mkfifo");
	assert_map_refused("cp planted perf-7.map && truncate -s 1T");
}

Test(jit_names, refuse_another_users_map)
{
	need_root();
	assert_map_refused("install -o 65534 planted");
}

static FILE *start_dump(struct code_file *file, uint64_t flags)
{
	FILE *dump = mem_check(fopen("jit-7.dump", "w+"));
	setbuf(dump, NULL);
	dump_header(dump, flags);
	file->jit.dump_fd = fileno(dump);
	return dump;
}

Test(jit_names, come_from_a_jitdump_by_time_and_before_the_map)
{
	struct code_file *file = start_process();
	add_to_map("1000 10 from the map\n9000 10 only in the map\n");
	assert_name_at(file, 0x1000, 150, "from the map");
	FILE *dump = start_dump(file, 0);
	dump_load(dump, 100, 0x1000, 0x10, "first");
	dump_load(dump, 150, 0x100000, 100000, "large");
	dump_load(dump, 200, 0x1000, 0x10, "second");
	dump_load(dump, 300, 0x2000, 0x10, "moves");
	dump_move(dump, 400, 0x2000, 0x3000, 0x10);
	assert_name_at(file, 0x1008, 200, "second");
	assert_name_at(file, 0x1008, 199, "first");
	assert_name_at(file, 0x100000 + 99999, 200, "large");
	assert_name_at(file, 0x9000, 200, "only in the map");
	assert_name_at(file, 0x2000, 399, "moves");
	assert_name_at(file, 0x2000, 400, "");
	assert_name_at(file, 0x3000, 400, "moves");
	assert_name_at(file, 0x3000, 399, "");
	assert_name_at(file, 0x3000, LAST_CALL, "");
	fclose(dump);
}

Test(jit_names, wait_for_what_the_runtime_has_buffered)
{
	struct code_file *file = start_process();
	FILE *dump = start_dump(file, 0);
	dump_load(dump, 100, 0x1000, 0x10, "first");
	dump_load(dump, 200, 0x1000, 0x10, "second");
	off_t whole = ftello(dump);
	dump_load(dump, 300, 0x1000, 0x10, "third");
	cr_assert(!ftruncate(fileno(dump), whole + 20));
	assert_name_at(file, 0x1000, 150, "first");
	assert_name_at(file, 0x1000, 350, "");
	assert_name_at(file, 0x1001, 250, "");
	assert_name_at(file, 0x1002, 250, "");
	assert_name_at(file, 0x1002, 350, "");

	fseeko(dump, whole, SEEK_SET);
	dump_load(dump, 300, 0x1000, 0x10, "third");
	assert_name_at(file, 0x1000, LAST_CALL, "third");
	assert_name_at(file, 0x1001, LAST_CALL, "second");
	assert_name_at(file, 0x1002, LAST_CALL, "");

	cr_assert(fputc(0, dump) != EOF);
	assert_name_now(file, 0x1002, "");
	assert_name_at(file, 0x1002, LAST_CALL, "");
	fclose(dump);
}

Test(jit_names, use_a_jitdump_on_another_clock_like_a_map)
{
	for (uint64_t processor_clock = 0; processor_clock < 2; processor_clock++) {
		struct code_file *file = start_process();
		FILE *dump = start_dump(file, processor_clock);
		dump_load(dump, clock_ns(CLOCK_REALTIME) >> (4 * processor_clock), 0x1000, 8,
			  "only");
		assert_name_now(file, 0x1000, "only");
		fclose(dump);
	}
}

static uint32_t next_edition(struct code_file *file, uint32_t before)
{
	uint32_t edition = lookup_edition(file, clock_ns(CLOCK_MONOTONIC));
	cr_assert(edition && edition != before);
	cr_assert_eq(lookup_edition(file, clock_ns(CLOCK_MONOTONIC)), edition);
	return edition;
}

Test(jit_names, keep_an_edition_only_while_no_answer_can_differ)
{
	struct code_file *file = start_process();
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	uint32_t edition = next_edition(file, 0);
	add_to_map("1000 10 first\n");
	edition = next_edition(file, edition);
	cr_assert_eq(lookup_edition(file, start_ns), 0, "the line came later");

	FILE *dump = start_dump(file, 0);
	edition = next_edition(file, edition);
	dump_load(dump, 100, 0x2000, 0x10, "second");
	dump_load(dump, 200, 0x2000, 0x10, "third");
	edition = next_edition(file, edition);
	assert_name_now(file, 0x2000, "third");
	cr_assert_eq(next_edition(file, 0), edition);
	assert_name_now(file, 0x3000, "");
	next_edition(file, edition);

	cr_assert(fputc(0, dump) != EOF);
	cr_assert_eq(lookup_edition(file, clock_ns(CLOCK_MONOTONIC)), 0, "more is on its way");
	fclose(dump);
}

Test(jit_names, match_a_plain_search)
{
	CLEANUP(code_map_free) struct code_map map = {};
	struct jit_function added[2000];
	uint64_t seed = 5;
	for (size_t i = 0; i < ARRAY_LEN(added); i++) {
		added[i].start = random_below(&seed, 1 << 20);
		added[i].size = 1 + random_below(&seed, 1U << random_below(&seed, 17));
		added[i].born_ns = i + random_below(&seed, 50);
		code_map_add(&map, added[i].start, added[i].size, "f", added[i].born_ns);
	}
	for (int round = 0; round < 5000; round++) {
		uint64_t address = random_below(&seed, 1 << 20);
		uint64_t time_ns = random_below(&seed, ARRAY_LEN(added));
		const struct jit_function *expected = NULL;
		for (size_t i = 0; i < ARRAY_LEN(added); i++) {
			if (address - added[i].start < added[i].size && added[i].born_ns <= time_ns)
				expected = &map.functions.items[i];
		}
		cr_assert_eq(code_map_at(&map, address, time_ns), expected);
	}
}

Test(jit_names, come_from_the_end_of_a_map_that_is_too_large_to_keep)
{
	struct code_file *file = start_process();
	assert_name_now(file, 150000 * 16, "");
	shell_ok("seq 150000 | awk '{ printf \"%%x 10 %%0100d\\n\", $1 * 16, $1 }' > perf-7.map");
	cr_assert_eq(strtol(lookup_name_at_time(file, 150000 * 16, LAST_CALL), NULL, 10), 150000);
	assert_name_at(file, 16, LAST_CALL, "");
}

Test(jit_names, keep_live_code_and_drop_the_overwritten)
{
	CLEANUP(code_map_free) struct code_map map = {};
	code_map_add(&map, 0x10, 0x10, "long lived", 0);
	char name[256];
	const uint64_t count = 200000;
	for (uint64_t i = 0; i < count; i++) {
		map.present_ns = i * NS_PER_MS;
		snprintf(name, sizeof(name), "%0200lu", i);
		code_map_add(&map, 0x1000 + i % 1000 * 0x100, 0x100, name, map.present_ns);
	}
	cr_assert_lt(map.functions.len, count / 2);
	cr_assert_str_eq(code_map_at(&map, 0x10, map.present_ns)->name, "long lived");
	cr_assert_str_eq(code_map_at(&map, 0x1000 + 999 * 0x100, map.present_ns)->name, name);
	cr_assert_null(code_map_at(&map, 0x1000, NS_PER_S));
}

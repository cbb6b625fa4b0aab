// Input past a stated limit is refused, within caps on memory and CPU time.
#include "base/file.h"
#include "mmap/trace/record.h"
#include "tests/report/made.h"

#include <fcntl.h>

SCRATCH_SUITE(limits);

static struct outcome capped(const char *setup, const char *arguments)
{
#ifdef __SANITIZE_ADDRESS__
	cr_skip_test("ASan cannot run under a cap on memory");
#endif
	shell_ok("mkdir -p .config/prec; %s", setup);
	return shell("ulimit -d 100000 -t 2; $PREC %s", arguments);
}

Test(limits, of_text_and_files)
{
	const struct {
		const char *setup, *arguments, *message;
		int status;
	} cases[] = {
		{":", "explain $(yes cs | head -n 30000 | paste -sd,)", "65536", 2},
		{":", "stat -M \"x=$(yes '(' | head -n 20000 | xargs) cs\" true", "64", 125},
		{":", "-e cpu-clock/max-stack=5000/ true", "4096", 125},
		{":", "--call-graph dwarf,70000 true", "65528", 125},
		{":", "-C 0-4000000000 true", "8192", 125},
		{"truncate -s 8G .config/prec/events", "explain mine", "events", 2},
		{"{ echo 'n0 = cs'; for i in {1..30}; do echo \"n$i = n$((i - 1)),n$((i - 1))\"; done; } > .config/prec/events",
		 "explain n30", "more than", 2},
		{"truncate -s 8G zeros", "report -i zeros", "not a prec trace", 1},
		{"{ printf 'PERFILE2h\\0\\0\\0\\0\\0\\0\\0'; yes $'\\x7f' | head -c 4096; } > huge",
		 "report -i huge", "huge", 1},
	};
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome run = capped(cases[i].setup, cases[i].arguments);
		cr_assert_eq(run.status, cases[i].status, "%s: status %d: %.300s",
			     cases[i].arguments, run.status, run.err);
		assert_contains(run.err, cases[i].message);
	}
}

Test(limits, of_a_block_in_a_trace)
{
	make_trace("prec.data", SAMPLES({"work"}), .unfinished = true);
	AUTO_CLOSE int fd = open("prec.data", O_RDWR | O_APPEND);
	struct record_header header;
	cr_assert_eq(pread(fd, &header, sizeof(header), 0), sizeof(header));
	header.kind = RECORD_BLOCK;
	header.payload_size = header.content_size = UINT32_MAX - 1024;
	record_header_seal(&header);
	cr_assert(file_write_all(fd, &header, sizeof(header)));
	struct outcome run = capped("truncate -s +16M prec.data", "report");
	cr_assert_eq(run.status, 0, "%s", run.err);
	assert_contains(run.out, "skipped");
	assert_contains(run.out, "[.] work");
}

Test(limits, of_many_large_blocks)
{
	make_trace("prec.data", SAMPLES({"work"}), .unfinished = true);
	AUTO_CLOSE int fd = open("prec.data", O_RDWR | O_APPEND);
	AUTO_BUFFER zeros = {};
	memset(vec_extend(&zeros, MAX_RECORD_CONTENT), 0, MAX_RECORD_CONTENT);
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	struct record record = {.header = {.kind = RECORD_BLOCK, .sequence = 100}};
	record_pack(&record, zstd, &(struct piece){&zeros, false}, 1);
	ZSTD_freeCCtx(zstd);
	for (; record.header.sequence < 160; record.header.sequence++) {
		record_header_seal(&record.header);
		cr_assert(file_write_all(fd, &record.header, sizeof(record.header)));
		cr_assert(file_write_all(fd, record.payload.items, record.payload.len));
	}
	buffer_free(&record.payload);
	struct outcome run = capped(":", "report");
	cr_assert_eq(run.status, 0, "%s", run.err);
	assert_contains(run.out, "[.] work");
}

Test(limits, a_cap_on_memory_leaves_room_for_threads)
{
	make_trace("prec.data", SAMPLES({"work"}));
	cr_assert_eq(capped(":", "export --format perf -o perf.data").status, 0);
	shell_ok("for megabytes in $(seq 120 2 160); do "
		 "(ulimit -v $((megabytes * 1024)); $PREC report -i perf.data) || exit; done");
}

// floor HZ flat|stacks COMMAND...: samples as prec does and throws the samples away, which shows
// the slowdown and the CPU time that are the kernel's. Prints their number last.
#include "tests/bench/capture.h"

static size_t samples;

static void count(const struct perf_event_header *record)
{
	samples += record->type == PERF_RECORD_SAMPLE;
}

int main(int argc, char **argv)
{
	static struct capture capture;
	if (argc < 4)
		return 2;
	capture_open(&capture, argv + 3, strtoull(argv[1], NULL, 10), !strcmp(argv[2], "stacks"));
	capture_run(&capture, count);
	int status = session_finish(capture.session);
	session_free(capture.session);
	printf("\n%zu\n", samples);
	return status;
}

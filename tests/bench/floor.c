// floor HZ flat|stacks COMMAND...: samples as prec does and throws the samples away, which shows
// the slowdown that is the kernel's.
#include "tests/bench/capture.h"

int main(int argc, char **argv)
{
	static struct capture capture;
	if (argc < 4)
		return 2;
	capture_open(&capture, argv + 3, strtoull(argv[1], NULL, 10), !strcmp(argv[2], "stacks"));
	capture_run(&capture, NULL);
	int status = session_finish(capture.session);
	session_free(capture.session);
	return status;
}

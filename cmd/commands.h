// The commands, in the order of --help. Each is `int command_NAME(argc, argv)` in cmd/NAME.c,
// with argv[0] being "prec NAME", and returns the exit status.
#pragma once

// clang-format off
#define COMMANDS(X) \
	X(record, "sample a command, running processes or whole CPUs") \
	X(stat, "count events on the same targets") \
	X(list, "show the events of this machine") \
	X(explain, "show what an event string means") \
	X(report, "show where the samples fell") \
	X(flame, "draw a flame graph, as a web page or a picture") \
	X(top, "watch the newest samples, live") \
	X(diff, "compare two recordings") \
	X(script, "print each sample, as perf script does") \
	X(annotate, "show the hot lines and instructions of a function") \
	X(export, "write a profile in the format of another tool") \
	X(convert, "store a perf.data file as a trace") \
	X(info, "describe a trace") \
	X(doctor, "say what this machine and user can do") \
	/* end */
// clang-format on

#define DECLARE_COMMAND(name, summary) int command_##name(int argc, char **argv);
COMMANDS(DECLARE_COMMAND)

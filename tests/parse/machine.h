// Small made-up machines: sysfs trees, a tracefs and the user's names, written to a folder.
#pragma once
#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>

#define DEVICES "bus/event_source/devices/"
#define TRACEPOINTS "kernel/tracing/events/"

// Creates the folders on the way.
static inline void put_bytes(const char *root, const char *path, const void *bytes, size_t size)
{
	AUTO_FREE char *full = str_printf("%s/%s", root, path);
	// Truncating would make ext4 flush the file, which slows the fuzzers.
	bool existed = !unlink(full);
	for (char *slash = full; !existed && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(full, 0755);
		*slash = '/';
	}
	AUTO_CLOSE int fd = open(full, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0 || !file_write_all(fd, bytes, size))
		abort();
}

static inline void put_file(const char *root, const char *path, const char *text)
{
	put_bytes(root, path, text, strlen(text));
}

// Each line is a path under `folder`, a blank, and the file's text.
static inline void put_files(const char *root, const char *folder, const char *lines)
{
	AUTO_FREE char *copy = str_copy(lines);
	for (char *left = copy, *line; (line = strsep(&left, "\n")) && *line;) {
		AUTO_FREE char *path = str_printf("%s%s", folder, strsep(&line, " "));
		AUTO_FREE char *text = str_printf("%s\n", line);
		put_file(root, path, text);
	}
}

// Makes it the machine that prec sees, with the user's names in ROOT/prec/events.
static inline void use_machine(const char *root)
{
	setenv("SYSFS_PATH", root, 1);
	setenv("XDG_CONFIG_HOME", root, 1);
}

// A core PMU with AMD's split event field, memory controllers, parameters, and broken files.
static inline void make_server(const char *root)
{
	put_files(root, DEVICES,
		  "cpu/type 4\n"
		  "cpu/format/event config:0-7,32-35\n"
		  "cpu/format/umask config:8-15\n"
		  "cpu/format/inv config:23\n"
		  "cpu/format/latency config1:0-15\n"
		  "cpu/format/filter config3:4-7\n"
		  "cpu/format/skid _:335-336\n"
		  "cpu/format/garbled config:64\n"
		  "cpu/events/cpu-cycles event=0x76\n"
		  "cpu/events/loads event=0xcd,umask=1,latency=3\n"
		  "cpu/events/plain 0x1b7\n"
		  "cpu/events/torn event=,\n"
		  "uncore_mc_2/type 22\n"
		  "uncore_mc_2/cpumask 0,2-3\n"
		  "uncore_mc_2/format/event config:0-7\n"
		  "uncore_mc_2/events/reads event=4\n"
		  "uncore_mc_2/events/reads.scale 0.5\n"
		  "uncore_mc_2/events/reads.unit MiB\n"
		  "uncore_mc_2/events/reads.per-pkg 1\n"
		  "uncore_mc_10/type 30\n"
		  "uncore_mc_10/cpumask 0\n"
		  "uncore_mc_10/format/event config:0-7\n"
		  "uncore_mc_10/format/rank config:8-9\n"
		  "uncore_mc_10/events/reads event=5\n"
		  "hv/type 40\n"
		  "hv/format/core config:0-7\n"
		  "hv/format/index config:8-15\n"
		  "hv/events/busy core=?,index=thread\n"
		  "typeless/type none\n");
	put_files(root, TRACEPOINTS,
		  "enable 0\n"
		  "sched/enable 0\n"
		  "sched/sched_switch/id 301\n"
		  "sched/sched_wakeup/id 302\n"
		  "9p/9p_request/id 77\n"
		  "ftrace/bprint/format none\n");
	use_machine(root);
}

static inline void make_hybrid(const char *root)
{
	put_files(root, DEVICES,
		  "big/type 4\n"
		  "big/cpus 0-1\n"
		  "big/format/event config:0-7\n"
		  "big/format/wide config1:0-7\n"
		  "little/type 9\n"
		  "little/cpus 2-5\n"
		  "little/format/event config:0-7\n");
	use_machine(root);
}

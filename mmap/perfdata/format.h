// The layout of perf's files, as far as prec reads and writes them.
#pragma once
#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_MAGIC "PERFILE2"
#define PERF_MAGIC_SIZE 8
// In pipe mode the header ends after its size, and records stand in for the sections.
#define PERF_PIPE_HEADER_SIZE 16

struct perf_section {
	uint64_t offset, size;
};

struct perf_header {
	char magic[PERF_MAGIC_SIZE];
	uint64_t size;
	uint64_t attr_size; // Of an attribute and the section of ids that follows it.
	struct perf_section attrs, data, event_types;
	uint64_t features[4]; // For each bit, a perf_section follows the data.
};

enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_KERNEL = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_CPU_MODEL = 8,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_BRANCHES = 15,
	FEATURE_GROUPS = 17,
	FEATURE_SAMPLE_TIMES = 21,
	FEATURE_DIRECTORY = 24,
	FEATURE_CLOCK = 29,
};

// The records that perf adds to the kernel's.
enum tool_record {
	TOOL_ATTR = 64,
	TOOL_EVENT_TYPE = 65,
	TOOL_TRACING_DATA = 66, // A payload follows, outside the record's size.
	TOOL_BUILD_ID = 67,
	TOOL_FINISHED_ROUND = 68, // Every ring has been drained once more.
	TOOL_ID_INDEX = 69,	  // Says which ring each counter writes to.
	TOOL_AUX_DATA = 71,	  // With a payload too.
	TOOL_STAT_CONFIG = 75,
	TOOL_EVENT_UPDATE = 78,
	TOOL_FEATURE = 80,
	TOOL_COMPRESSED = 81,
	TOOL_COMPRESSED2 = 83,
	TOOL_LAST_KNOWN = 84,
};

#define EVENT_UPDATE_NAME 2

// In a build id record: the byte after the id's 20 holds its size.
#define BUILD_ID_HAS_SIZE (1 << 15)
#define BUILD_ID_FIELD_SIZE 24

#define KERNEL_NAME "[kernel.kallsyms]"
// How the version starts in a file that prec wrote. Its call chains are finished stacks: callers'
// addresses lie inside their calls, and a chain that does not reach its root ends in a context
// marker.
#define EXPORTED_BY_PREC "prec "

// What the encoder and the decoder of a block agree on. All these numbers are stored in traces:
// new columns and flags go at the end.
#pragma once
#include <stdint.h>

#define MAX_BLOCK_SAMPLES 65536
// Of each kind of dictionary entry, and of the bytes of all paths and symbols.
#define MAX_SEGMENT_ENTRIES (1 << 20)
#define MAX_SEGMENT_TEXT (32 << 20)

// Stored node ids leave room for more kinds of enum stack_end.
#define STORED_ROOTS 16
// How far a new stack's start may be from the previous stack's end and still be given from there.
#define MAX_CLIMB 126
// A node is given by how many samples ago it was used, if fewer than this; else by this plus its
// id.
#define RECENT_NODES 16384

// Columns of plain bytes.
enum byte_column {
	COLUMN_LOSSES,
	COLUMN_THREADS,
	COLUMN_FILES,
	COLUMN_TEXTS,
	COLUMN_SYMBOLS,
	BYTE_COLUMNS
};

// How a frame is reached. Each role has columns of its own, as their statistics differ.
enum frame_role {
	ROLE_CALLER, // A call that is under way.
	ROLE_POINT,  // Where a sample was taken, or an end of a branch.
	ROLES
};

// The columns that give one frame, from the frame before it.
enum step_column {
	STEP_CALLEE,   // Its function's rank among those seen after that frame, or 0 and then
	STEP_FUNCTION, // the function's id plus one, or 0 for the first that was never used.
	STEP_SITE,     // Its rank among the function's frames of this role, or 0 and then
	STEP_OFFSET,   // its distance from the function's start.
	STEP_COLUMNS
};

// Columns of LEB128 numbers, each kept in three planes: first bytes, second bytes and the rest.
enum number_column {
	COLUMN_FUNCTION_FILE,
	COLUMN_FUNCTION_START,
	COLUMN_FLAGS,
	COLUMN_EVENT,
	COLUMN_CPU,
	COLUMN_THREAD,
	COLUMN_PERIOD,
	COLUMN_INTERVAL,
	COLUMN_BRANCH_COUNT,
	COLUMN_TIME,
	COLUMN_GROWTH, // How many nodes the sample adds.
	COLUMN_NODE,   // If none: its node.
	COLUMN_CLIMB, // Else: one more than the steps from the previous node up to their parent, or
		      // 0
	COLUMN_PARENT, // and then that parent.
	COLUMN_STEPS,
	NUMBER_COLUMNS = COLUMN_STEPS + ROLES * STEP_COLUMNS
};

#define NUMBER_PLANES 3
#define PLANES (BYTE_COLUMNS + NUMBER_PLANES * NUMBER_COLUMNS)

static inline unsigned first_plane(unsigned number_column)
{
	return BYTE_COLUMNS + NUMBER_PLANES * number_column;
}

static inline unsigned step_columns(enum frame_role role)
{
	return COLUMN_STEPS + role * STEP_COLUMNS;
}

enum sample_flag {
	SAMPLE_NEW_EVENT = 1 << 0,
	SAMPLE_NEW_CPU = 1 << 1,
	SAMPLE_NEW_THREAD = 1 << 2,
	SAMPLE_NEW_PERIOD = 1 << 3,
	SAMPLE_REPEATS = 1 << 4, // The time and the stack are the previous sample's.
	SAMPLE_TEXT = 1 << 5,
	SAMPLE_BRANCHES = 1 << 6,
	SAMPLE_NEW_INTERVAL = 1 << 7,
};

// What an event's next sample is coded against. All zero when a segment starts.
struct event_history {
	uint64_t period, time_us;
	uint64_t interval_us; // The usual time between its samples; 0 if there is none.
};

static inline uint64_t expected_time_us(const struct event_history *event, uint64_t previous_us)
{
	return event->interval_us ? event->time_us + event->interval_us : previous_us;
}

// Maps differences near zero, of either sign, to small numbers.
static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

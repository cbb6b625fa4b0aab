// maze [MS]: for MS milliseconds of CPU time, gives a new stack at almost every sample. Below
// main, functions named left_* and right_* take turns, DEPTH in all, and then comes bottom.
#include "work.h"

#define DEPTH 100
#define ROOMS 64

#define EIGHT(X, side, other, a) \
	X(side, other, a##0)     \
	X(side, other, a##1)     \
	X(side, other, a##2)     \
	X(side, other, a##3)     \
	X(side, other, a##4) X(side, other, a##5) X(side, other, a##6) X(side, other, a##7)
#define ALL(X, side, other)      \
	EIGHT(X, side, other, 0) \
	EIGHT(X, side, other, 1) \
	EIGHT(X, side, other, 2) \
	EIGHT(X, side, other, 3) \
	EIGHT(X, side, other, 4) \
	EIGHT(X, side, other, 5) EIGHT(X, side, other, 6) EIGHT(X, side, other, 7)

typedef void room(int depth);
extern room *const left[ROOMS], *const right[ROOMS];
static uint64_t state = 1;

static KEEP_FUNCTION void bottom(void)
{
	for (int turn = 0; turn < 20000; turn++)
		__asm__ volatile("");
}

#define DEFINE_ROOM(side, other, number)                     \
	static KEEP_FUNCTION void side##_##number(int depth) \
	{                                                    \
		state = state * 6364136223846793005U + 1;    \
		if (depth == DEPTH)                          \
			bottom();                            \
		else                                         \
			other[state >> 58](depth + 1);       \
	}
#define LIST_ROOM(side, other, number) side##_##number,

ALL(DEFINE_ROOM, left, right)
ALL(DEFINE_ROOM, right, left)
room *const left[ROOMS] = {ALL(LIST_ROOM, left, right)};
room *const right[ROOMS] = {ALL(LIST_ROOM, right, left)};

int main(int argc, char **argv)
{
	for (double ms = (double)argument_or(argc, argv, 1, 1000); thread_cpu_ms() < ms;) {
		for (int turn = 0; turn < 100; turn++)
			left[0](1);
	}
	return 0;
}

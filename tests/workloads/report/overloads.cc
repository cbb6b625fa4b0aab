// Spends equal times in inlined and called overloads.
#define INLINE inline __attribute__((always_inline))
#define SPIN                                                \
	for (volatile int i = 0; i < 30000000; i = i + 1) { \
	}

INLINE void both(int){SPIN} INLINE void both(double){SPIN} INLINE void mixed(int)
{
	SPIN
}
__attribute__((noinline)) void mixed(double){SPIN} INLINE void alone(int)
{
	SPIN
}

int main()
{
	both(1);
	both(1.0);
	mixed(1);
	mixed(1.0);
	alone(1);
}

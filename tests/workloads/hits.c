// hits N [THREADS]: events in known numbers, in the main thread and in each of THREADS more.
//   thrice()  writes word A N times, and word B three times as often
//   once()    writes both N times
//   touch()   faults in N / 10 pages
//   seek()    calls lseek N times, with an offset of 1 every fourth time and else 2
#include "watched.h"
#include "work.h"

#include <pthread.h>
#include <unistd.h>

static long count;

static KEEP_FUNCTION void thrice(void)
{
	for (long i = 0; i < count; i++) {
		WORD_B = 1;
		WORD_B = 2;
		WORD_B = 3;
		WORD_A = 1;
	}
	__asm__ volatile("nop");
}

static KEEP_FUNCTION void once(void)
{
	for (long i = 0; i < count; i++) {
		WORD_B = 1;
		WORD_A = 1;
	}
	__asm__ volatile("nop");
}

static KEEP_FUNCTION void touch(void)
{
	size_t page = (size_t)getpagesize(), size = (size_t)count / 10 * page;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(pages, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		*(volatile char *)&pages[at] = 1;
}

static KEEP_FUNCTION void seek(void)
{
	for (long i = 0; i < count; i++)
		lseek(-1, i % 4 ? 2 : 1, SEEK_SET);
}

static void *run(void *unused)
{
	thrice();
	once();
	touch();
	seek();
	return unused;
}

int main(int argc, char **argv)
{
	count = argument_or(argc, argv, 1, 5000);
	long extra = argument_or(argc, argv, 2, 0);
	pthread_t threads[16];
	if (extra > 16 || !map_watched_words())
		return 1;
	for (long i = 0; i < extra; i++)
		pthread_create(&threads[i], NULL, run, NULL);
	run(NULL);
	for (long i = 0; i < extra; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

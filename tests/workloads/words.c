// words: counts the distinct words of a made-up text, slowly. docs/tutorial.md makes it fast.
#include <search.h>
#include <stdio.h>
#include <string.h>

#define WORDS 60000
#define WORD_SIZE 16

static char text[WORDS][WORD_SIZE];

static __attribute__((noinline)) void write_text(void)
{
	unsigned state = 1;
	for (int i = 0; i < WORDS; i++) {
		state = state * 1103515245 + 12345;
		snprintf(text[i], WORD_SIZE, "word%u", (state >> 8) % 8000);
	}
}

#ifndef FAST
static __attribute__((noinline)) int is_new(char *word)
{
	for (const char *earlier = text[0]; earlier < word; earlier += WORD_SIZE) {
		if (!strcmp(earlier, word))
			return 0;
	}
	return 1;
}
#else
static __attribute__((noinline)) int is_new(char *word)
{
	if (word == text[0])
		hcreate(WORDS);
	return hsearch((ENTRY){.key = word}, ENTER)->key == word;
}
#endif

int main(void)
{
	write_text();
	int distinct = 0;
	for (int i = 0; i < WORDS; i++)
		distinct += is_new(text[i]);
	printf("%d distinct words\n", distinct);
	return 0;
}

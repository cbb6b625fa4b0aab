// Under TSan: pieces printed on several threads come out whole and in order, also when far more
// text waits for a slow piece than may be kept.
#include "report/in_order.h"

#include "base/cursor.h"
#include "base/parallel.h"

#define PIECES 400
#define NUMBERS_IN_WRITE 1000

static size_t writes_of(size_t piece)
{
	return piece % 100 == 1 ? 1500 : piece % 4;
}

static void print(void *context, size_t worker, size_t piece, FILE *file)
{
	((size_t *)context)[worker]++;
	if (piece % 100 == 0)
		usleep(100000);
	uint32_t numbers[NUMBERS_IN_WRITE];
	for (size_t turn = 0; turn < writes_of(piece); turn++) {
		for (size_t i = 0; i < NUMBERS_IN_WRITE; i++)
			numbers[i] = (uint32_t)(piece << 16 | turn);
		fwrite(numbers, sizeof(*numbers), NUMBERS_IN_WRITE, file);
	}
}

int main(void)
{
	AUTO_FREE char *text = NULL;
	size_t size, calls[MOST_THREADS] = {}, wrong = 0;
	FILE *file = mem_check(open_memstream(&text, &size));
	print_in_order(file, PIECES, print, calls);
	fclose(file);
	struct cursor in = cursor_over(text, size);
	for (size_t piece = 0; piece < PIECES; piece++) {
		for (size_t i = 0; i < writes_of(piece) * NUMBERS_IN_WRITE; i++)
			wrong += cursor_u32(&in) != (piece << 16 | i / NUMBERS_IN_WRITE);
	}
	printf("in order: %zu bytes, %zu numbers wrong\n", size, wrong);
	return wrong || cursor_left(&in);
}

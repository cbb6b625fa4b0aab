#include "report/in_order.h"

#include "base/parallel.h"
#include "report/output.h"

#include <pthread.h>

#define MOST_WAITING_BYTES (4 << 20)

struct piece {
	struct buffer waiting;
	bool done;
};

struct printing {
	FILE *file;
	size_t count;
	void (*print)(void *context, size_t worker, size_t piece, FILE *file);
	void *context;

	pthread_mutex_t lock; // For the rest.
	pthread_cond_t advanced;
	struct piece *pieces;
	size_t started, written; // Only the piece after those written may use the file.
	size_t waiting_bytes;
};

struct outlet {
	struct printing *printing;
	size_t piece;
};

static ssize_t take_text(void *cookie, const char *text, size_t size)
{
	const struct outlet *outlet = cookie;
	struct printing *printing = outlet->printing;
	pthread_mutex_lock(&printing->lock);
	while (printing->written != outlet->piece && printing->waiting_bytes > MOST_WAITING_BYTES)
		pthread_cond_wait(&printing->advanced, &printing->lock);
	bool its_turn = printing->written == outlet->piece;
	if (!its_turn) {
		buffer_add(&printing->pieces[outlet->piece].waiting, text, size);
		printing->waiting_bytes += size;
	}
	pthread_mutex_unlock(&printing->lock);
	if (its_turn)
		fwrite(text, 1, size, printing->file);
	return (ssize_t)size;
}

// Call with the lock.
static void finish_piece(struct printing *printing, size_t piece)
{
	printing->pieces[piece].done = true;
	while (printing->pieces[printing->written].done) {
		struct buffer *waiting = &printing->pieces[++printing->written].waiting;
		printing->waiting_bytes -= waiting->len;
		output_flush(waiting, printing->file);
		buffer_free(waiting);
	}
	pthread_cond_broadcast(&printing->advanced);
}

static void work(void *context, size_t worker)
{
	struct printing *printing = context;
	struct outlet outlet = {printing, 0};
	FILE *file =
		mem_check(fopencookie(&outlet, "w", (cookie_io_functions_t){.write = take_text}));
	setbuf(file, NULL);
	pthread_mutex_lock(&printing->lock);
	while (printing->started < printing->count) {
		outlet.piece = printing->started++;
		pthread_mutex_unlock(&printing->lock);
		printing->print(printing->context, worker, outlet.piece, file);
		pthread_mutex_lock(&printing->lock);
		finish_piece(printing, outlet.piece);
	}
	pthread_mutex_unlock(&printing->lock);
	fclose(file);
}

void print_in_order(FILE *file, size_t count,
		    void (*print)(void *context, size_t worker, size_t piece, FILE *file),
		    void *context)
{
	AUTO_FREE struct piece *pieces = mem_alloc(count + 1, sizeof(*pieces));
	struct printing printing = {file,
				    count,
				    print,
				    context,
				    PTHREAD_MUTEX_INITIALIZER,
				    PTHREAD_COND_INITIALIZER,
				    .pieces = pieces};
	parallel_for(MIN(parallel_width(), count), work, &printing);
}

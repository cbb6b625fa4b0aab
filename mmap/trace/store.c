#include "mmap/trace/store.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/sendfile.h>

// Padding is a header and the start of a skippable frame, whose size has 32 bits.
#define SKIPPABLE_HEADER_SIZE 8
#define PADDING_SIZE (HEADER_SIZE + SKIPPABLE_HEADER_SIZE)
#define PADDING_STRIDE (UINT64_C(1) << 30)

#define UNPINNED INT64_MAX
#define COPY_STEP (1 << 20)

struct trace_snapshot {
	struct store *store;
	struct buffer before, after;
	// Positions. A ring's records lie in two runs, on either side of the file's end.
	uint64_t from, lap_end, lap_start, to;
};

static uint64_t capacity(const struct store *store)
{
	return store->ring_size - store->start_size;
}

static struct segment_start oldest(const struct store *store)
{
	return store->segments.len ? store->segments.items[0]
				   : (struct segment_start){.sequence = FIRST_SEQUENCE};
}

static void add_header(const struct store *store, struct record_header header, struct buffer *out)
{
	header.trace_id = store->trace_id;
	header.oldest = oldest(store).sequence;
	record_header_seal(&header);
	buffer_add(out, &header, HEADER_SIZE);
}

static void add_record(const struct store *store, const struct record *record, uint64_t sequence,
		       struct buffer *out)
{
	struct record_header header = record->header;
	header.sequence = sequence;
	add_header(store, header, out);
	buffer_add(out, record->payload.items, record->payload.len);
}

// Adds what makes readers, zstd among them, pass over `size` bytes from here.
static void add_padding(struct store *store, uint64_t size)
{
	struct record_header header = {.kind = RECORD_PADDING,
				       .payload_size = (uint32_t)(size - HEADER_SIZE)};
	add_header(store, header, &store->bytes);
	buffer_add_uint(&store->bytes, ZSTD_MAGIC_SKIPPABLE_START, 4);
	buffer_add_uint(&store->bytes, size - PADDING_SIZE, 4);
}

// Where padding at `position` must end: at the next record that stays, or at the file's end.
static uint64_t padding_end(const struct store *store, uint64_t position)
{
	uint64_t lap = capacity(store), stride = roundup(position + PADDING_SIZE, PADDING_STRIDE);
	if (stride + PADDING_SIZE <= lap)
		return stride;
	return MIN(oldest(store).position + lap, (position / lap + 1) * lap);
}

static void write_bytes(struct store *store, uint64_t offset)
{
	if (!store->errnum &&
	    ((store->ring_size && lseek(store->fd, (off_t)offset, SEEK_SET) < 0) ||
	     !file_write_all(store->fd, store->bytes.items, store->bytes.len)))
		store->errnum = errno;
	store->bytes.len = 0;
}

static struct error *explain(struct error *error)
{
	switch (error->errnum) {
	case ENOSPC:
	case EDQUOT:
		return error_hint(error, "free some space, or choose another place with -o");
	case EFBIG:
		return error_hint(error, "raise 'ulimit -f', or give --ring a size below it");
	case EPIPE:
		return error_hint(error, "the program that was reading it has ended");
	default:
		return error;
	}
}

struct error *store_error(const struct store *store)
{
	return store->errnum ? explain(error_os(store->errnum, "cannot write the trace")) : NULL;
}

static bool can_overwrite(int fd)
{
	struct stat status;
	return !fstat(fd, &status) && S_ISREG(status.st_mode) && !(fcntl(fd, F_GETFL) & O_APPEND);
}

static struct error *reserve_ring(const struct store *store)
{
	int errnum = store->ring_size > INT64_MAX
			     ? EFBIG
			     : posix_fallocate(store->fd, 0, (off_t)store->ring_size);
	if (!errnum)
		return NULL;
	// A reservation that failed half way would leave the disk full.
	(void)!ftruncate(store->fd, 0);
	return explain(error_os(errnum, "cannot reserve %s for the ring",
				format_size(store->ring_size).text));
}

struct error *store_open(struct store *store, int fd, uint64_t ring_size,
			 const struct record *start)
{
	*store = (struct store){
		.fd = fd,
		.trace_id = (uint32_t)clock_ns(CLOCK_REALTIME),
		.ring_size = ring_size,
		.start_size = HEADER_SIZE + start->payload.len,
		.next_sequence = FIRST_SEQUENCE,
		.pinned = UNPINNED,
	};
	(void)!getrandom(&store->trace_id, sizeof(store->trace_id), GRND_NONBLOCK);
	if (ring_size && !can_overwrite(fd))
		return error_hint(error_new("a ring needs a regular file that it can overwrite"),
				  "name one with -o FILE");
	// First, so that the file is a trace even while a large ring is being reserved.
	add_record(store, start, 0, &store->bytes);
	write_bytes(store, 0);
	if (ring_size)
		TRY(reserve_ring(store));
	for (uint64_t at = 0; ring_size && at < capacity(store); at = padding_end(store, at)) {
		add_padding(store, padding_end(store, at) - at);
		write_bytes(store, store->start_size + at);
	}
	return store_error(store);
}

void store_close(struct store *store)
{
	vec_free(&store->segments);
	buffer_free(&store->bytes);
}

// Moves the head to where `size` bytes and padding fit, and gives up the segments that lie there.
static void make_room(struct store *store, uint64_t size)
{
	uint64_t lap = capacity(store), needed = size + PADDING_SIZE;
	if (store->head % lap + needed > lap) {
		store->lap_used = store->head % lap;
		store->head = roundup(store->head, lap);
	}
	while (store->pinned + lap < store->head + needed)
		poll(NULL, 0, 1);
	struct segment_start *segments = store->segments.items;
	while (store->segments.len && segments[0].position + lap < store->head + needed)
		memmove(segments, segments + 1, --store->segments.len * sizeof(*segments));
}

void store_append(struct store *store, const struct record *record)
{
	uint64_t size = HEADER_SIZE + record->payload.len;
	if (store->errnum)
		return;
	if (store->ring_size)
		make_room(store, size);
	uint32_t segment = record->header.segment;
	if (!store->segments.len ||
	    (store->ring_size && vec_last(&store->segments).segment != segment))
		vec_push(&store->segments,
			 (struct segment_start){store->head, store->next_sequence, segment});

	// One write, header first: whoever sees that old records are gone can also see why.
	add_record(store, record, store->next_sequence++, &store->bytes);
	uint64_t end = store->head + size;
	if (store->ring_size)
		add_padding(store, padding_end(store, end) - end);
	write_bytes(store,
		    store->ring_size ? store->start_size + store->head % capacity(store) : 0);
	if (!store->errnum)
		store->head = end;
}

uint32_t store_oldest_segment(const struct store *store)
{
	return oldest(store).segment;
}

uint64_t store_file_size(const struct store *store)
{
	return store->ring_size ? store->ring_size : store->start_size + store->head;
}

struct trace_snapshot *store_snapshot(struct store *store, const struct record *start,
				      const struct record *ending)
{
	struct trace_snapshot *snapshot = NEW(struct trace_snapshot);
	*snapshot = (struct trace_snapshot){
		.store = store, .from = oldest(store).position, .to = store->head};
	store->pinned = snapshot->lap_end = snapshot->lap_start = snapshot->from;
	uint64_t lap = capacity(store);
	if (store->ring_size && snapshot->from / lap != store->head / lap) {
		snapshot->lap_start = store->head / lap * lap;
		snapshot->lap_end = snapshot->lap_start - lap + store->lap_used;
	}
	add_record(store, start, 0, &snapshot->before);
	add_record(store, ending, store->next_sequence, &snapshot->after);
	return snapshot;
}

// Beside the writer, so it reads only those members that never change.
static bool copy_run(struct store *store, int fd, uint64_t from, uint64_t to)
{
	off_t at = (off_t)(store->start_size + (store->ring_size ? from % capacity(store) : from));
	while (from < to) {
		size_t step = MIN(to - from, COPY_STEP);
		ssize_t copied = copy_file_range(store->fd, &at, fd, NULL, step, 0);
		if (copied < 0 && errno == EXDEV)
			copied = sendfile(fd, store->fd, &at, step);
		if (!copied)
			errno = ENODATA;
		if (copied <= 0 && errno != EINTR)
			return false;
		store->pinned = from += (uint64_t)MAX(copied, 0);
	}
	return true;
}

struct error *trace_snapshot_write(struct trace_snapshot *snapshot, int fd)
{
	if (file_write_all(fd, snapshot->before.items, snapshot->before.len) &&
	    copy_run(snapshot->store, fd, snapshot->from, snapshot->lap_end) &&
	    copy_run(snapshot->store, fd, snapshot->lap_start, snapshot->to) &&
	    file_write_all(fd, snapshot->after.items, snapshot->after.len))
		return NULL;
	return explain(error_os(errno, "cannot copy the trace"));
}

void trace_snapshot_free(struct trace_snapshot *snapshot)
{
	snapshot->store->pinned = UNPINNED;
	buffer_free(&snapshot->before);
	buffer_free(&snapshot->after);
	free(snapshot);
}

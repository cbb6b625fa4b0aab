#include "mmap/trace/catalog.h"

#include <sys/stat.h>

// How much of a ring that is being written is copied at once. The writer has to overwrite all
// that before it can catch up with the reader.
#define HELD_BYTES (64 << 20)
#define MOST_ATTEMPTS 64
#define NO_FLAW 0

void catalog_free(struct catalog *catalog)
{
	vec_for(entry, &catalog->entries)
		free(entry->held);
	free(catalog->entries.items);
	*catalog = (struct catalog){};
}

struct cursor catalog_payload(const struct catalog_entry *entry, struct scanner *scanner)
{
	return entry->held ? cursor_over(entry->held, entry->record.header.payload_size)
			   : scanner_payload(scanner, &entry->record);
}

static int compare_sequences(const void *a, const void *b)
{
	return COMPARE(((const struct catalog_entry *)a)->record.header.sequence,
		       ((const struct catalog_entry *)b)->record.header.sequence);
}

static void list_records(struct catalog *catalog, struct scanner *scanner)
{
	struct stat status;
	catalog_free(catalog);
	catalog->file_size = fstat(scanner->fd, &status) ? 0 : (uint64_t)status.st_size;
	catalog->oldest = FIRST_SEQUENCE;
	scanner_rewind(scanner);
	struct found_record record;
	while (scanner_next(scanner, &record) && scanner->next <= catalog->file_size) {
		if (record.header.kind == RECORD_START)
			catalog->oldest = record.header.oldest;
		else
			vec_push(&catalog->entries, (struct catalog_entry){.record = record});
	}
	catalog->damaged_bytes = scanner->garbage;
	if (!catalog->entries.len)
		return;

	// The newest record says which ones are the remains of an overwritten segment.
	vec_sort(&catalog->entries, compare_sequences);
	catalog->oldest = MAX(catalog->oldest, vec_last(&catalog->entries).record.header.oldest);
	size_t kept = 0;
	vec_for(entry, &catalog->entries) {
		if (entry->record.header.sequence >= catalog->oldest)
			catalog->entries.items[kept++] = *entry;
	}
	catalog->entries.len = kept;
}

static bool hold(struct catalog_entry *entry, struct scanner *scanner)
{
	struct cursor payload = scanner_payload(scanner, &entry->record);
	if (!record_payload_intact(&entry->record.header, payload))
		return false;
	if (cursor_left(&payload))
		entry->held = mem_copy(payload.at, cursor_left(&payload));
	return true;
}

// Copies the oldest payloads of an unfinished ring. Gives the first sequence number that is
// missing or damaged, or NO_FLAW.
static uint64_t secure_ring(struct catalog *catalog, struct scanner *scanner)
{
	__auto_type entries = &catalog->entries;
	bool finished = entries->len && vec_last(entries).record.header.kind == RECORD_ENDING;
	if (entries->len &&
	    !record_payload_intact(&vec_last(entries).record.header,
				   scanner_payload(scanner, &vec_last(entries).record)))
		entries->len--;

	uint64_t flaw = NO_FLAW, expected = catalog->oldest, held = 0;
	vec_for(entry, entries) {
		const struct record_header *header = &entry->record.header;
		bool lost = !finished && held < HELD_BYTES && !hold(entry, scanner);
		if (flaw == NO_FLAW && (lost || header->sequence != expected))
			flaw = expected;
		held += header->payload_size;
		expected++;
	}
	// Where nothing is missing, the garbage is what a half-done write left of older records.
	if (flaw == NO_FLAW)
		catalog->damaged_bytes = 0;
	return flaw;
}

void catalog_build(struct catalog *catalog, struct scanner *scanner, bool ring)
{
	// A race with the writer moves on from one attempt to the next; damage stays where it is.
	uint64_t earlier_flaw = NO_FLAW;
	for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
		list_records(catalog, scanner);
		uint64_t flaw = ring ? secure_ring(catalog, scanner) : NO_FLAW;
		if (flaw == NO_FLAW || flaw == earlier_flaw)
			return;
		earlier_flaw = flaw;
	}
}

#include "mmap/perfdata/backlog.h"

void backlog_free(struct backlog *backlog)
{
	vec_for(waiting, backlog)
		free(waiting->record);
	vec_free(backlog);
}

static bool comes_before(const struct waiting_record *a, const struct waiting_record *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->serial < b->serial;
}

void backlog_add(struct backlog *backlog, const struct process_record *record)
{
	size_t text_size = strlen(record->text) + 1;
	struct process_record *copy = mem_resize(NULL, 1, sizeof(*copy) + text_size);
	*copy = *record;
	copy->text = memcpy(copy + 1, record->text, text_size);
	struct waiting_record added = {record->time_ns, backlog->serial++, copy};
	size_t at = backlog->len;
	vec_push(backlog, added);
	for (; at && comes_before(&added, &backlog->items[(at - 1) / 2]); at = (at - 1) / 2)
		backlog->items[at] = backlog->items[(at - 1) / 2];
	backlog->items[at] = added;
}

struct process_record *backlog_take(struct backlog *backlog)
{
	struct waiting_record *items = backlog->items, last = items[--backlog->len];
	struct process_record *earliest = items[0].record;
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < backlog->len; at = child) {
		child += child + 1 < backlog->len && comes_before(&items[child + 1], &items[child]);
		if (!comes_before(&items[child], &last))
			break;
		items[at] = items[child];
	}
	items[at] = last;
	return earliest;
}

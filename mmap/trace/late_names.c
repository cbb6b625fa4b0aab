#include "mmap/trace/late_names.h"

void unnamed_code_add(struct unnamed_code *code, const struct raw_frame *frame, uint32_t segment)
{
	struct unnamed_file *file =
		&unnamed_files_add(&code->files, frame->file->serial, NULL)->value;
	struct offset_table *offsets = &file->offsets;
	file->file = frame->file;
	bool added = false;
	struct offset_table_entry *entry =
		code->offset_count < MAX_UNNAMED_OFFSETS
			? offset_table_add(offsets, frame->offset, &added)
			: offset_table_find(offsets, frame->offset);
	if (entry)
		entry->value = segment;
	code->offset_count += added;
}

void unnamed_code_expire(struct unnamed_code *code, uint32_t oldest)
{
	vec_for(file, &code->files) {
		struct offset_table *offsets = &file->value.offsets;
		code->offset_count -= offsets->len;
		for (size_t i = offsets->len; i--;) {
			if (offsets->items[i].value < oldest)
				offset_table_remove(offsets, &offsets->items[i]);
		}
		code->offset_count += offsets->len;
		if (!offsets->len)
			offset_table_free(offsets);
	}
}

void unnamed_code_free(struct unnamed_code *code)
{
	vec_for(file, &code->files)
		offset_table_free(&file->value.offsets);
	unnamed_files_free(&code->files);
}

static int compare_offsets(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

// A record being built: the file, then an entry for each offset, in rising order.
struct late_record {
	struct buffer content;
	uint64_t offset, start;
	size_t symbol_at; // In `content`.
};

static void add_name(struct late_record *record, const struct code_file *file, uint64_t offset,
		     const struct function_name *name)
{
	struct buffer *out = &record->content;
	bool same = out->len && record->start == name->start &&
		    !strcmp(out->items + record->symbol_at, name->symbol);
	if (!out->len) {
		file_encode(file, out);
		record->offset = 0;
	}
	buffer_add_varint(out, offset - record->offset);
	record->offset = offset;
	if (same) {
		buffer_add_char(out, '\0');
		return;
	}
	record->symbol_at = out->len;
	record->start = name->start;
	add_string(out, name->symbol, MAX_TRACE_SYMBOL);
	buffer_add_varint(out, offset - name->start);
}

// False if the sink is full.
static bool ask_about(struct unnamed_code *code, struct unnamed_file *file, uint32_t since,
		      const struct late_name_sink *sink)
{
	AUTO_FREE_VEC VEC(uint64_t) offsets = {};
	vec_for(entry, &file->offsets) {
		if (entry->value >= since)
			vec_push(&offsets, entry->key);
	}
	vec_sort(&offsets, compare_offsets);

	const struct namer *namer = sink->namer;
	struct late_record record = {};
	bool room = true;
	for (size_t i = 0; i < offsets.len && room; i++) {
		struct function_name name;
		uint64_t offset = offsets.items[i];
		if (namer->name(namer->context, file->file, offset, UINT64_MAX, &name) &&
		    *name.symbol && strlen(name.symbol) <= sink->longest_symbol) {
			add_name(&record, file->file, offset, &name);
			offset_table_remove(&file->offsets,
					    offset_table_find(&file->offsets, offset));
			code->offset_count--;
		}
		if (record.content.len >= (i + 1 < offsets.len ? sink->content_size : 1)) {
			room = sink->write(sink->context, &record.content);
			record.content.len = 0;
		}
	}
	buffer_free(&record.content);
	return room;
}

void unnamed_code_ask(struct unnamed_code *code, uint32_t since, const struct late_name_sink *sink)
{
	vec_for(file, &code->files) {
		if (!ask_about(code, &file->value, since, sink))
			return;
	}
}

void unnamed_code_forget(struct unnamed_code *code, const struct code_file *file,
			 const struct late_name_sink *sink)
{
	struct unnamed_files_entry *entry = unnamed_files_find(&code->files, file->serial);
	if (!entry)
		return;
	ask_about(code, &entry->value, 0, sink);
	code->offset_count -= entry->value.offsets.len;
	offset_table_free(&entry->value.offsets);
	unnamed_files_remove(&code->files, entry);
}

bool late_names_decode(struct cursor content, const struct trace_visitor *visitor)
{
	struct late_name name = {.file = file_decode(&content)};
	for (size_t count = 0; cursor_left(&content); count++) {
		name.offset += cursor_varint(&content);
		const char *symbol = take_string(&content, MAX_TRACE_SYMBOL);
		if (*symbol)
			name.function = (struct function_name){
				symbol, name.offset - cursor_varint(&content)};
		if (content.failed || !name.function.symbol || count == MAX_UNNAMED_OFFSETS)
			return false;
		if (visitor->late_name)
			visitor->late_name(visitor->context, &name);
	}
	return !content.failed;
}

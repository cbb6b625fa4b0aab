#include "report/symbols/symbol_table.h"

#include "base/bisect.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/stat.h>

#define MAX_STRINGS_IN_MEMORY (256 << 10)
// How far a lookup walks over aliases, and over the symbols nested in a function.
#define MAX_NEIGHBOURS 256

static uint16_t add_source(struct symbol_table *table, struct string_source source)
{
	vec_push(&table->sources, source);
	return (uint16_t)(table->sources.len - 1);
}

uint16_t symbol_table_add_strings(struct symbol_table *table, struct buffer *text)
{
	struct string_source source = {.text = *text, .fd = -1, .size = text->len};
	*text = (struct buffer){};
	return add_source(table, source);
}

uint16_t symbol_table_add_file_strings(struct symbol_table *table, int fd, uint64_t position,
				       uint64_t size)
{
	struct string_source source = {.fd = -1, .position = position};
	struct stat status;
	if (size <= MAX_STRINGS_IN_MEMORY) {
		if (pread(fd, vec_extend(&source.text, size), size, (off_t)position) ==
		    (ssize_t)size)
			source.size = size;
	} else if (!fstat(fd, &status) && (source.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) >= 0) {
		source.size = size;
		source.modified_ns = timespec_ns(status.st_mtim);
	}
	return add_source(table, source);
}

static size_t read_string(const struct string_source *source, uint32_t at, char *text, size_t most)
{
	if (source->fd < 0) {
		size_t length = strnlen(source->text.items + at, most);
		memcpy(text, source->text.items + at, length);
		return length;
	}
	off_t position = (off_t)(source->position + at);
	ssize_t got = pread(source->fd, text, MIN(most, 512), position);
	if (got > 0 && !memchr(text, '\0', (size_t)got))
		got = pread(source->fd, text, most, position);
	struct stat status;
	if (got < 0 || fstat(source->fd, &status) ||
	    timespec_ns(status.st_mtim) != source->modified_ns)
		return 0;
	return (size_t)got;
}

// Gives "" if it cannot be read.
static void read_name(const struct symbol_table *table, const struct symbol *symbol,
		      char name[MAX_SYMBOL_LENGTH + 1])
{
	const struct string_source *source = &table->sources.items[symbol->strings];
	size_t length = 0;
	if (symbol->name < source->size)
		length = read_string(source, symbol->name, name,
				     MIN(source->size - symbol->name, MAX_SYMBOL_LENGTH));
	name[length] = '\0';
	char *version = strchr(name, '@');
	if (version && strcmp(version, "@plt") != 0)
		*version = '\0';
}

// A radix sort: with qsort, sorting took most of the time of loading a large program.
static void sort_by_start(struct symbol *symbols, size_t count)
{
	size_t in_order = 1;
	while (in_order < count && symbols[in_order - 1].start <= symbols[in_order].start)
		in_order++;
	if (in_order == count)
		return;
	AUTO_FREE struct symbol *spare = mem_resize(NULL, count, sizeof(*spare));
	struct symbol *from = symbols, *to = spare;
	for (unsigned shift = 0; shift < 32; shift += 8) {
		size_t places[257] = {};
		for (size_t i = 0; i < count; i++)
			places[(from[i].start >> shift & 0xff) + 1]++;
		for (size_t digit = 1; digit < ARRAY_LEN(places); digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[places[from[i].start >> shift & 0xff]++] = from[i];
		to = TAKE_AS(from, to);
	}
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE(((const struct symbol *)b)->size, ((const struct symbol *)a)->size);
}

// Among equal starts the smallest comes last, so that walking back meets the innermost first.
static void sort_symbols(struct symbol *symbols, size_t count)
{
	sort_by_start(symbols, count);
	for (size_t first = 0, end; first < count; first = end) {
		bool sizes_differ = false;
		for (end = first; end < count && symbols[end].start == symbols[first].start; end++)
			sizes_differ |= symbols[end].size != symbols[first].size;
		if (sizes_differ)
			qsort(symbols + first, end - first, sizeof(*symbols), largest_first);
	}
}

void symbol_table_sort(struct symbol_table *table)
{
	if (table->symbols.len)
		sort_symbols(table->symbols.items, table->symbols.len);
	chosen_names_clear(&table->chosen);
	uint64_t covered = 0;
	vec_for(symbol, &table->symbols) {
		if (symbol->start < covered)
			symbol->flags |= SYMBOL_NESTED;
		if (!(symbol->flags & SYMBOL_UNSIZED))
			covered = MAX(covered, (uint64_t)symbol->start + symbol->size);
	}
}

void symbol_table_free(struct symbol_table *table)
{
	vec_for(source, &table->sources) {
		buffer_free(&source->text);
		close_guard(&source->fd);
	}
	vec_free(&table->sources);
	vec_free(&table->symbols);
	chosen_names_free(&table->chosen);
	string_pool_free(&table->names);
}

bool alias_is_better(const char *name, unsigned flags, const char *other, unsigned other_flags)
{
	int order = COMPARE(other_flags & SYMBOL_EXPORTED, flags & SYMBOL_EXPORTED);
	order = order ?: COMPARE(strspn(name, "_"), strspn(other, "_"));
	order = order ?: COMPARE(flags & SYMBOL_WEAK, other_flags & SYMBOL_WEAK);
	order = order ?: COMPARE(strlen(name), strlen(other));
	return (order ?: strcmp(name, other)) < 0;
}

static bool is_kind(const struct symbol *symbol, unsigned kind)
{
	return (symbol->flags & (SYMBOL_RESOLVER | SYMBOL_UNSIZED)) == kind;
}

// The best name among `last` and the symbols before it that share its start. NULL if none has one.
static const char *choose_name(struct symbol_table *table, const struct symbol *last, unsigned kind)
{
	char name[MAX_SYMBOL_LENGTH + 1], best[MAX_SYMBOL_LENGTH + 1];
	const struct symbol *chosen = NULL;
	size_t most = MIN((size_t)(last - table->symbols.items) + 1, MAX_NEIGHBOURS);
	for (size_t back = 0; back < most && (last - back)->start == last->start; back++) {
		const struct symbol *alias = last - back;
		if (!is_kind(alias, kind))
			continue;
		read_name(table, alias, name);
		if (*name &&
		    (!chosen || alias_is_better(name, alias->flags, best, chosen->flags))) {
			strcpy(best, name);
			chosen = alias;
		}
	}
	return chosen ? string_pool_keep(&table->names, best) : NULL;
}

const struct symbol *symbol_table_below(const struct symbol_table *table, uint64_t offset)
{
	return last_up_to(&table->symbols, start, offset);
}

static const struct symbol *find_covering(const struct symbol_table *table, uint64_t offset)
{
	size_t count = count_up_to(&table->symbols, start, offset);
	for (size_t back = 1; back <= MIN(count, MAX_NEIGHBOURS); back++) {
		const struct symbol *symbol = &table->symbols.items[count - back];
		if (is_kind(symbol, 0) && offset - symbol->start < symbol->size)
			return symbol;
		if (!(symbol->flags & SYMBOL_NESTED))
			break;
	}
	return NULL;
}

bool symbol_table_find(struct symbol_table *table, uint64_t offset, struct function *ret)
{
	const struct symbol *symbol = find_covering(table, offset);
	if (!symbol)
		return false;
	bool added;
	struct chosen_names_entry *chosen =
		chosen_names_add(&table->chosen, (uint32_t)(symbol - table->symbols.items), &added);
	if (added)
		chosen->value = choose_name(table, symbol, 0);
	*ret = (struct function){chosen->value, symbol->start, symbol->size};
	return chosen->value;
}

const char *symbol_table_resolved_by(struct symbol_table *table, uint64_t offset)
{
	const struct symbol *symbol = symbol_table_below(table, offset);
	return symbol && symbol->start == offset ? choose_name(table, symbol, SYMBOL_RESOLVER)
						 : NULL;
}

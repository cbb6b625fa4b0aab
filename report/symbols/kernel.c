#include "report/symbols/kernel.h"

#include "base/bisect.h"
#include "base/text.h"

#include <stdio.h>

#define MIN_PAGE_SIZE 4096

struct line_reader {
	FILE *file;
	char *line;
	size_t capacity;
};

static void line_reader_close(struct line_reader *reader)
{
	if (reader->file)
		fclose(reader->file);
	free(reader->line);
}

// Reads "ADDRESS TYPE NAME\t[MODULE]". The strings last until the next call.
static bool next_symbol(struct line_reader *reader, struct kernel_symbol *symbol)
{
	while (reader->file && getline(&reader->line, &reader->capacity, reader->file) > 0) {
		char *at;
		symbol->address = strtoull(reader->line, &at, 16);
		if (at[0] != ' ' || !at[1] || at[2] != ' ')
			continue;
		symbol->type = at[1];
		symbol->name = at += 3;
		at += strcspn(at, " \t\n");
		char *module = at + strspn(at, " \t");
		module[strcspn(module, "\n")] = '\0';
		*at = '\0';
		symbol->module = module;
		return true;
	}
	return false;
}

static bool is_text(const struct kernel_symbol *symbol)
{
	return symbol->type == 't' || symbol->type == 'T' || symbol->type == 'W' ||
	       symbol->type == 'w';
}

static bool marks_a_section(const char *name)
{
	return ends_with(name, "_text_start") || ends_with(name, "_text_end") ||
	       !strcmp(name, "_text") || !strcmp(name, "__pi__text") || !strcmp(name, "_stext");
}

// kallsyms has no sizes: a function reaches to the next symbol.
struct builder {
	struct symbol_table *table;
	struct buffer names;
	uint64_t base;
	uint64_t open_address; // Of the last symbol in the table, while its size is 0.
};

static struct symbol *open_symbol(const struct builder *builder)
{
	struct symbol *last =
		builder->table->symbols.len ? &vec_last(&builder->table->symbols) : NULL;
	return last && !last->size ? last : NULL;
}

static void end_function(struct builder *builder, uint64_t address)
{
	struct symbol *open = open_symbol(builder);
	if (open && address > builder->open_address)
		open->size = (uint32_t)MIN(address - builder->base - open->start, UINT32_MAX);
}

// Symbols come in the order of their addresses.
static void add_function(struct builder *builder, const struct kernel_symbol *symbol)
{
	const char *name = symbol->name;
	uint16_t flags = symbol->type == 'T' ? SYMBOL_EXPORTED : 0;
	struct symbol *open = open_symbol(builder);
	const char *open_name = open ? buffer_string(&builder->names) + open->name : "";
	uint32_t start = (uint32_t)(symbol->address - builder->base);
	if (open && symbol->address == builder->open_address) {
		if (!alias_is_better(name, flags, open_name, open->flags))
			return;
		builder->names.len = open->name;
		builder->table->symbols.len--;
	}
	end_function(builder, symbol->address);
	vec_push(&builder->table->symbols,
		 (struct symbol){start, .name = (uint32_t)builder->names.len, .flags = flags});
	buffer_add(&builder->names, name, strlen(name) + 1);
	builder->open_address = symbol->address;
}

// The padding or the type's hash before a function.
static bool is_preamble(const char *name)
{
	return starts_with(name, "__cfi_") || starts_with(name, "__pfx_");
}

static void add_symbol(struct builder *builder, const struct kernel_symbol *symbol)
{
	// On arm64, $x and $d lie inside functions.
	if (symbol->name[0] == '$')
		return;
	if (is_text(symbol) && !marks_a_section(symbol->name) && !is_preamble(symbol->name))
		add_function(builder, symbol);
	else
		end_function(builder, symbol->address);
}

void kallsyms_read_kernel(const struct kallsyms *kallsyms, struct symbol_table *table)
{
	CLEANUP(line_reader_close)
	struct line_reader reader = {.file = fopen(kallsyms->path, "re")};
	struct builder builder = {.table = table};
	struct kernel_symbol symbol;
	bool whole = false;
	while (!whole && next_symbol(&reader, &symbol) && !*symbol.module) {
		// arm64 lists only _stext unless it lists data too.
		if (!builder.base &&
		    (!strcmp(symbol.name, "_text") || !strcmp(symbol.name, "_stext")))
			builder.base = symbol.address;
		if (!builder.base || symbol.address - builder.base > UINT32_MAX)
			continue;
		// What follows is data, or start-up code whose memory has gone to other uses.
		whole = !strcmp(symbol.name, "_etext");
		if (whole)
			end_function(&builder, symbol.address);
		else
			add_symbol(&builder, &symbol);
	}
	if (!whole)
		table->symbols.len = 0;
	symbol_table_add_strings(table, &builder.names);
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	vec_free(&kallsyms->modules);
	string_pool_free(&kallsyms->strings);
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct kernel_symbol *)a)->address,
		       ((const struct kernel_symbol *)b)->address);
}

static void read_modules(struct kallsyms *kallsyms)
{
	kallsyms_free(kallsyms);
	CLEANUP(line_reader_close)
	struct line_reader reader = {.file = fopen(kallsyms->path, "re")};
	struct kernel_symbol symbol;
	while (next_symbol(&reader, &symbol)) {
		if (!*symbol.module || !symbol.address)
			continue;
		symbol.name =
			is_text(&symbol) ? string_pool_keep(&kallsyms->strings, symbol.name) : "";
		symbol.module = string_pool_keep(&kallsyms->strings, symbol.module);
		vec_push(&kallsyms->modules, symbol);
	}
	vec_sort(&kallsyms->modules, by_address);
}

// A module's parts need not be adjacent, and others may lie between them. So its text is the run
// of its own text symbols from `base` on, and the last of them is trusted only within its page.
static void add_module(struct builder *builder, const struct kallsyms *kallsyms, const char *module)
{
	size_t at = count_up_to(&kallsyms->modules, address, builder->base - 1);
	uint64_t end = 0;
	for (; at < kallsyms->modules.len; at++) {
		const struct kernel_symbol *symbol = &kallsyms->modules.items[at];
		if (strcmp(symbol->module, module) != 0 || !is_text(symbol) ||
		    symbol->address - builder->base > UINT32_MAX) {
			end = MIN(end, symbol->address);
			break;
		}
		add_symbol(builder, symbol);
		end = (symbol->address | (MIN_PAGE_SIZE - 1)) + 1;
	}
	end_function(builder, end);
}

void kallsyms_read_module(struct kallsyms *kallsyms, const char *module, uint64_t base,
			  struct symbol_table *table)
{
	// A module's file may have dashes where its name has underscores.
	AUTO_FREE char *name = str_copy(module);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	struct builder builder = {.table = table, .base = base};
	add_module(&builder, kallsyms, name);
	if (!table->symbols.len) {
		read_modules(kallsyms);
		add_module(&builder, kallsyms, name);
	}
	symbol_table_add_strings(table, &builder.names);
}

#include "report/symbols/dwarf/inlines.h"

#include "base/bisect.h"
#include "base/text.h"

#include <dwarf.h>

#define MAX_DEPTH 512
#define MAX_REFERENCES 16

#define for_each_child(child, parent)                         \
	for (bool more_ = !dwarf_child(parent, child); more_; \
	     more_ = !dwarf_siblingof(child, child))

void spans_add_entry(struct spans *spans, struct code_range code, Dwarf_Die *die, uint32_t id)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		spans_add(spans, code, start, end, id);
}

const char *entry_text(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

static uint32_t entry_number(Dwarf_Die *die, unsigned attribute, uint32_t fallback)
{
	Dwarf_Attribute found;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr(die, attribute, &found), &value) ? fallback
									   : (uint32_t)value;
}

static void read_functions(struct inline_index *index, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram) {
			size_t before = index->function_spans.len;
			spans_add_entry(&index->function_spans, index->code, &die,
					(uint32_t)index->functions.len);
			if (index->function_spans.len > before)
				vec_push(&index->functions, (struct unit_function){.die = die});
		}
		if (depth < MAX_DEPTH && (index->known == FUNCTIONS_ALL ||
					  tag == DW_TAG_namespace || tag == DW_TAG_module))
			read_functions(index, &die, depth + 1);
	}
}

static void forget_functions(struct inline_index *index)
{
	vec_for(function, &index->functions)
		vec_free(&function->calls);
	index->functions.len = index->function_spans.len = index->calls.len = 0;
}

// Most functions lie in the unit or a namespace. Those inside types and other functions take a
// walk over every entry, which waits until one is missed.
static struct unit_function *find_function(struct inline_index *index, uint64_t address)
{
	uint32_t id;
	while ((id = spans_first_at(&index->function_spans, address)) == NO_ID) {
		if (index->known == FUNCTIONS_ALL)
			return NULL;
		index->known++;
		forget_functions(index);
		read_functions(index, &index->unit, 0);
		spans_sort(&index->function_spans);
	}
	return &index->functions.items[id];
}

// A call comes after its caller, so the innermost at an address has the highest id.
static void read_calls(struct inline_index *index, struct spans *spans, Dwarf_Die *parent,
		       uint32_t caller, int depth)
{
	Dwarf_Die die;
	for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);
		uint32_t inside = caller;
		if (tag == DW_TAG_inlined_subroutine) {
			inside = (uint32_t)index->calls.len;
			vec_push(&index->calls,
				 (struct inlined_call){die, NULL, caller,
						       entry_number(&die, DW_AT_call_file, NO_ID),
						       entry_number(&die, DW_AT_call_line, 0)});
			spans_add_entry(spans, index->code, &die, inside);
		} else if (tag != DW_TAG_lexical_block && tag != DW_TAG_try_block &&
			   tag != DW_TAG_catch_block) {
			continue;
		}
		if (depth < MAX_DEPTH)
			read_calls(index, spans, &die, inside, depth + 1);
	}
}

uint32_t inline_index_find(struct inline_index *index, uint64_t address)
{
	struct unit_function *function = find_function(index, address);
	if (!function)
		return NO_ID;
	if (!TAKE_AS(function->calls_read, true)) {
		read_calls(index, &function->calls, &function->die, NO_ID, 0);
		spans_sort(&function->calls);
	}
	return spans_last_at(&function->calls, address);
}

void inline_index_free(struct inline_index *index)
{
	forget_functions(index);
	vec_free(&index->functions);
	vec_free(&index->function_spans);
	vec_free(&index->calls);
}

// The entry that stands in the function's own scope.
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;
	Dwarf_Die next;
	for (int i = 0; i < MAX_REFERENCES &&
			dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &link)
						  ?: dwarf_attr(&die, DW_AT_specification, &link),
					  &next);
	     i++)
		die = next;
	return die;
}

static const char *scope_name(Dwarf_Die *scope)
{
	switch (dwarf_tag(scope)) {
	case DW_TAG_namespace:
		return entry_text(scope, DW_AT_name) ?: "(anonymous namespace)";
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		return entry_text(scope, DW_AT_name) ?: "{unnamed type}";
	case DW_TAG_subprogram:
		return entry_text(scope, DW_AT_name);
	default:
		return NULL;
	}
}

// The entry of a scope that is or holds the one at a position; NULL if none does.
static const Dwarf_Die *holder_in(struct inline_names *names, Dwarf_Die *scope, void *position)
{
	struct scope_entries *entries = &scope_table_add(&names->scopes, scope->addr, NULL)->value;
	while (!entries->whole && (!entries->len || vec_last(entries).addr < position)) {
		Dwarf_Die next;
		entries->whole = entries->len ? dwarf_siblingof(&vec_last(entries), &next)
					      : dwarf_child(scope, &next);
		if (!entries->whole)
			vec_push(entries, next);
	}
	return last_up_to(entries, addr, position);
}

// Entries do not point to their parents: goes down from the unit by position.
static void add_scopes(struct inline_names *names, struct buffer *name, Dwarf_Die *declaration)
{
	Dwarf_Die scope;
	if (!dwarf_diecu(declaration, &scope, NULL, NULL))
		return;
	int language = dwarf_srclang(&scope);
	if (language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	    language == DW_LANG_C11 || language == DW_LANG_Go)
		return;
	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		const Dwarf_Die *holder = holder_in(names, &scope, declaration->addr);
		if (!holder || holder->addr == declaration->addr)
			return;
		scope = *holder;
		const char *part = scope_name(&scope);
		if (part)
			buffer_printf(name, "%s::", part);
	}
}

static const char *find_name(Dwarf_Die *call, struct inline_names *names)
{
	// In C, a linkage name is an alias for the assembler, such as __GI_read.
	const char *linkage =
		entry_text(call, DW_AT_linkage_name) ?: entry_text(call, DW_AT_MIPS_linkage_name);
	if (linkage && (starts_with(linkage, "_Z") || starts_with(linkage, "_R")))
		return linkage;
	const char *plain = entry_text(call, DW_AT_name) ?: linkage;
	if (!plain)
		return "[inlined]";
	Dwarf_Die declaration = declaration_of(*call);
	struct declared_names_entry *known =
		declared_names_add(&names->by_entry, declaration.addr, NULL);
	if (!known->value) {
		AUTO_BUFFER name = {};
		add_scopes(names, &name, &declaration);
		buffer_add_text(&name, plain);
		known->value = string_pool_keep(&names->strings, buffer_string(&name));
	}
	return known->value;
}

const char *inlined_call_name(struct inlined_call *call, struct inline_names *names)
{
	return call->name = call->name ?: find_name(&call->die, names);
}

void inline_names_free(struct inline_names *names)
{
	vec_for(scope, &names->scopes)
		vec_free(&scope->value);
	scope_table_free(&names->scopes);
	declared_names_free(&names->by_entry);
	string_pool_free(&names->strings);
}

#include "parse/attr.h"

#include <ctype.h>

#define ATTR_BITS (sizeof(union event_attr) * 8)
#define MEMBER(name)                                                \
	{                                                           \
#name, offsetof(struct perf_event_attr, name) * 8,  \
			sizeof((struct perf_event_attr){}.name) * 8 \
	}

// Bit fields have no offsetof, and the installed header may lack the last few members.
const struct attr_field attr_fields[] = {
	MEMBER(type),
	MEMBER(size),
	MEMBER(config),
	MEMBER(sample_period),
	MEMBER(sample_freq),
	MEMBER(sample_type),
	MEMBER(read_format),
	{"disabled", 320, 1},
	{"inherit", 321, 1},
	{"pinned", 322, 1},
	{"exclusive", 323, 1},
	{"exclude_user", 324, 1},
	{"exclude_kernel", 325, 1},
	{"exclude_hv", 326, 1},
	{"exclude_idle", 327, 1},
	{"mmap", 328, 1},
	{"comm", 329, 1},
	{"freq", 330, 1},
	{"inherit_stat", 331, 1},
	{"enable_on_exec", 332, 1},
	{"task", 333, 1},
	{"watermark", 334, 1},
	{"precise_ip", 335, 2},
	{"mmap_data", 337, 1},
	{"sample_id_all", 338, 1},
	{"exclude_host", 339, 1},
	{"exclude_guest", 340, 1},
	{"exclude_callchain_kernel", 341, 1},
	{"exclude_callchain_user", 342, 1},
	{"mmap2", 343, 1},
	{"comm_exec", 344, 1},
	{"use_clockid", 345, 1},
	{"context_switch", 346, 1},
	{"write_backward", 347, 1},
	{"namespaces", 348, 1},
	{"ksymbol", 349, 1},
	{"bpf_event", 350, 1},
	{"aux_output", 351, 1},
	{"cgroup", 352, 1},
	{"text_poke", 353, 1},
	{"build_id", 354, 1},
	{"inherit_thread", 355, 1},
	{"remove_on_exec", 356, 1},
	{"sigtrap", 357, 1},
	MEMBER(wakeup_events),
	MEMBER(wakeup_watermark),
	MEMBER(bp_type),
	MEMBER(config1),
	MEMBER(bp_addr),
	MEMBER(kprobe_func),
	MEMBER(uprobe_path),
	MEMBER(config2),
	MEMBER(bp_len),
	MEMBER(kprobe_addr),
	MEMBER(probe_offset),
	MEMBER(branch_sample_type),
	MEMBER(sample_regs_user),
	MEMBER(sample_stack_user),
	MEMBER(clockid),
	MEMBER(sample_regs_intr),
	MEMBER(aux_watermark),
	MEMBER(sample_max_stack),
	MEMBER(aux_sample_size),
	{"aux_action", 928, 32},
	{"sig_data", 960, 64},
	{"config3", CONFIG3_WORD * 64, 64},
	{},
};

const struct attr_field *attr_field_find(const char *name)
{
	for (const struct attr_field *field = attr_fields; field->name; field++) {
		if (!strcmp(field->name, name))
			return field;
	}
	return NULL;
}

static uint64_t low_bits(unsigned count)
{
	return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

uint64_t attr_field_get(const union event_attr *attr, const struct attr_field *field)
{
	return attr->words[field->offset / 64] >> field->offset % 64 & low_bits(field->width);
}

static bool take_position(char **text, unsigned long *ret)
{
	*text += strspn(*text, " ");
	if (!isdigit((unsigned char)**text))
		return false;
	*ret = strtoul(*text, text, 10);
	*text += strspn(*text, " ");
	return true;
}

bool format_parse(const char *text, union event_attr *mask)
{
	static const struct attr_field whole = {"_", 0, ATTR_BITS};
	AUTO_FREE char *name = str_copy(text);
	char *at = name;
	strsep(&at, ":");
	const struct attr_field *field = strcmp(name, "_") ? attr_field_find(name) : &whole;
	if (!field || !at)
		return false;
	*mask = (union event_attr){.words = {}};
	for (;; at++) {
		unsigned long first, last;
		if (!take_position(&at, &first))
			return false;
		last = first;
		if (*at == '-') {
			at++;
			if (!take_position(&at, &last))
				return false;
		}
		if (first > last || last >= field->width)
			return false;
		for (size_t bit = field->offset + first; bit <= field->offset + last; bit++)
			mask->words[bit / 64] |= UINT64_C(1) << bit % 64;
		if (*at != ',')
			return !*at;
	}
}

uint64_t format_largest(const union event_attr *mask)
{
	unsigned count = 0;
	for (size_t i = 0; i < ARRAY_LEN(mask->words); i++)
		count += (unsigned)__builtin_popcountll(mask->words[i]);
	return low_bits(count);
}

void format_deposit(union event_attr *attr, const union event_attr *mask, uint64_t value)
{
	for (size_t i = 0; i < ARRAY_LEN(mask->words); i++) {
		for (uint64_t left = mask->words[i]; left; left &= left - 1, value >>= 1)
			attr->words[i] |= value & 1 ? left & -left : 0;
	}
}

uint64_t format_extract(const union event_attr *attr, const union event_attr *mask)
{
	uint64_t value = 0, next = 1;
	for (size_t i = 0; i < ARRAY_LEN(mask->words); i++) {
		for (uint64_t left = mask->words[i]; left; left &= left - 1, next <<= 1)
			value |= attr->words[i] & left & -left ? next : 0;
	}
	return value;
}

void format_clear(union event_attr *attr, const union event_attr *mask)
{
	for (size_t i = 0; i < ARRAY_LEN(mask->words); i++)
		attr->words[i] &= ~mask->words[i];
}

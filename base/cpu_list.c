#include "base/cpu_list.h"

#include <ctype.h>

#define BLANKS " \t\r\n"

static bool take_cpu(const char **text, unsigned long *cpu)
{
	const char *start = *text + strspn(*text, BLANKS);
	char *end;
	*cpu = strtoul(start, &end, 10);
	*text = end + strspn(end, BLANKS);
	return isdigit((unsigned char)*start) && *cpu < MAX_CPUS;
}

static bool mark_ranges(const char *text, bool *chosen)
{
	for (;; text++) {
		unsigned long first, last;
		if (!take_cpu(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_cpu(&text, &last) || last < first)
				return false;
		}
		memset(chosen + first, true, last - first + 1);
		if (*text != ',')
			return !*text;
	}
}

struct error *cpu_list_parse(const char *text, struct cpu_list *list)
{
	bool chosen[MAX_CPUS] = {};
	if (text[strspn(text, BLANKS)] && !mark_ranges(text, chosen))
		return error_hint(error_new("'%s' is not a list of CPUs", text),
				  "write it like 0-3,8, with numbers below %d", MAX_CPUS);
	list->len = 0;
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (chosen[cpu])
			vec_push(list, cpu);
	}
	return NULL;
}

static int compare_cpus(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

bool cpu_list_has(const struct cpu_list *list, int cpu)
{
	return list->len && bsearch(&cpu, list->items, list->len, sizeof(cpu), compare_cpus);
}

void cpu_list_free(struct cpu_list *list)
{
	vec_free(list);
}

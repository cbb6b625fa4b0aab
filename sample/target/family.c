#include "sample/target/family.h"

#include "base/table.h"
#include "sample/counters/open.h"

#include <sys/resource.h>

// For the files that the targets map, and for our own.
#define SPARE_DESCRIPTORS 64

struct membership {
	bool whole, named;
};

DEFINE_TABLE(member_table, uint32_t, struct membership)

struct descent {
	uint32_t parent, child;
};

static int compare_parents(const void *a, const void *b)
{
	return COMPARE(((const struct descent *)a)->parent, ((const struct descent *)b)->parent);
}

static void add_descendants(struct member_table *members)
{
	AUTO_FREE_VEC struct id_list pids = {};
	AUTO_FREE_VEC VEC(struct descent) descents = {};
	proc_list_processes(&pids);
	vec_for(pid, &pids) {
		struct proc_stat process;
		if (*pid != (uint32_t)getpid() && proc_stat(*pid, true, &process) && !process.gone)
			vec_push(&descents, (struct descent){process.parent, *pid});
	}
	vec_sort(&descents, compare_parents);
	// The table grows as it is walked, which takes in the children's children.
	for (size_t i = 0; descents.len && i < members->len; i++) {
		struct descent key = {.parent = members->items[i].key};
		const struct descent *at =
			bsearch(&key, descents.items, descents.len, sizeof(key), compare_parents);
		while (at && at > descents.items && at[-1].parent == key.parent)
			at--;
		for (; at && at < descents.items + descents.len && at->parent == key.parent; at++)
			member_table_add(members, at->child, NULL)->value.whole = true;
	}
}

static uint32_t process_of(uint32_t tid)
{
	return (uint32_t)proc_status_number(tid, "Tgid", tid);
}

void family_list(const struct target *target, struct family *family)
{
	CLEANUP(member_table_free) struct member_table members = {}, chosen = {};
	vec_for(pid, &target->pids)
		member_table_add(&members, process_of(*pid), NULL)->value =
			(struct membership){true, true};
	if (members.len && !target->no_inherit)
		add_descendants(&members);
	vec_for(tid, &target->tids) {
		member_table_add(&members, process_of(*tid), NULL)->value.named = true;
		member_table_add(&chosen, *tid, NULL);
	}

	family->len = 0;
	vec_for(member, &members) {
		AUTO_FREE_VEC struct id_list tids = {};
		proc_list_threads(member->key, &tids);
		vec_for(tid, &tids)
			vec_push(family,
				 (struct family_thread){member->key, *tid,
							member->value.whole ||
								member_table_find(&chosen, *tid),
							member->value.named});
	}
}

struct error *family_check_descriptors(const struct family *family, size_t needed)
{
	struct rlimit files = {};
	getrlimit(RLIMIT_NOFILE, &files);
	// With none free, the threads could not be listed either, and any number would be too low.
	size_t held = proc_count_descriptors();
	if (!held)
		return out_of_descriptors();
	needed += held;
	if (needed + SPARE_DESCRIPTORS / 4 <= files.rlim_cur)
		return NULL;
	needed += SPARE_DESCRIPTORS;
	return error_hint(
		error_new(
			"attaching to %zu threads needs %zu file descriptors, and the hard limit is %ju",
			family->len, needed, (uintmax_t)files.rlim_cur),
		"raise it with ulimit -Hn %zu (as root, or in limits.conf), or choose fewer threads with -t",
		needed);
}

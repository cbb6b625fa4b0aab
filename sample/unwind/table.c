#include "sample/unwind/table.h"

#include "base/text.h"
#include "sample/unwind/cfi.h"
#include "sample/unwind/go.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

// Past this, tables that no walk has needed for a while give their memory back.
#define MEMORY_BUDGET (24 << 20)
#define IDLE_NS NS_PER_S
#define TABLE_OVERHEAD (16 << 10) // libelf's and libdw's own, roughly.
// Enough for most tables that are in the page cache.
#define LOADER_WAIT_NS NS_PER_MS

struct unwind_table {
	const struct code_file *file;
	pthread_mutex_t lock; // Guards the handles, which threads cannot share even to read.
	bool unusable, may_hold_c_library;
	bool has_loader; // Until it is joined, that thread owns the handles.
	pthread_t loader;
	const struct arch *arch;
	struct image *image; // NULL while not loaded.
	struct cfi *cfi;
	struct go_table go;
	size_t size;
	_Atomic uint64_t used_ns;
	TAILQ_ENTRY(unwind_table) link;
};

// The loaded tables, oldest first. Memory is the process's, so its budget is too. Whoever holds
// this lock only ever tries a table's.
static struct {
	pthread_mutex_t lock;
	TAILQ_HEAD(, unwind_table) tables;
	size_t size;
} loaded = {PTHREAD_MUTEX_INITIALIZER, TAILQ_HEAD_INITIALIZER(loaded.tables), 0};

struct unwind_table *unwind_table_new(const struct code_file *file)
{
	struct unwind_table *table = NEW(struct unwind_table);
	table->file = file;
	pthread_mutex_init(&table->lock, NULL);
	return table;
}

static void close_handles(struct unwind_table *table)
{
	cfi_free(TAKE(table->cfi));
	go_table_free(&table->go);
	image_free(TAKE(table->image));
}

static void unload(struct unwind_table *table)
{
	TAILQ_REMOVE(&loaded.tables, table, link);
	loaded.size -= table->size;
	close_handles(table);
}

static void admit(struct unwind_table *table)
{
	pthread_mutex_lock(&loaded.lock);
	loaded.size += table->size;
	struct unwind_table *next = TAILQ_FIRST(&loaded.tables);
	while (next && loaded.size > MEMORY_BUDGET) {
		struct unwind_table *old = next;
		next = TAILQ_NEXT(old, link);
		if (old->used_ns + IDLE_NS < table->used_ns && !pthread_mutex_trylock(&old->lock)) {
			unload(old);
			pthread_mutex_unlock(&old->lock);
		}
	}
	TAILQ_INSERT_TAIL(&loaded.tables, table, link);
	pthread_mutex_unlock(&loaded.lock);
}

static bool is_c_library(const struct code_file *file)
{
	const char *name = basename(file->path);
	return starts_with(name, "libc.") || starts_with(name, "libc-2.") ||
	       starts_with(name, "libpthread") || starts_with(name, "ld-musl");
}

// NULL if the table is unusable.
static void *load(void *argument)
{
	struct unwind_table *table = argument;
	struct image *image = table->image = image_open(table->file->fd);
	if (!image || image->header.e_machine != table->arch->machine ||
	    image->header.e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	// A file that names a loader, or the versions that it needs of other files, is not static.
	table->may_hold_c_library =
		is_c_library(table->file) || !(image_section(image, ".interp", NULL) ||
					       image_section(image, ".gnu.version_r", NULL));
	// Go's .debug_frame says less than its own table, and has to be inflated.
	bool is_go = go_table_read(image, &table->go);
	table->cfi = cfi_load(image, table->arch, !is_go);
	table->size = TABLE_OVERHEAD + cfi_size(table->cfi) + cursor_left(&table->go.bytes);
	return code_file_unchanged(table->file) ? table : NULL;
}

static void finish_loading(struct unwind_table *table, bool usable)
{
	table->has_loader = false;
	table->unusable = !usable;
	if (usable)
		admit(table);
	else
		close_handles(table);
}

static void await_loader(struct unwind_table *table)
{
	void *usable;
	if (table->has_loader && !pthread_join(table->loader, &usable))
		finish_loading(table, usable);
}

void unwind_table_free(struct unwind_table *table)
{
	if (!table)
		return;
	pthread_mutex_lock(&table->lock);
	await_loader(table);
	pthread_mutex_unlock(&table->lock);
	pthread_mutex_lock(&loaded.lock);
	if (table->image)
		unload(table);
	pthread_mutex_unlock(&loaded.lock);
	pthread_mutex_destroy(&table->lock);
	free(table);
}

// The loader is as urgent as the reader that waits for it.
static bool start_loader(struct unwind_table *table)
{
	if (pthread_create(&table->loader, NULL, load, table))
		return false;
	int policy;
	struct sched_param priority;
	pthread_getschedparam(pthread_self(), &policy, &priority);
	pthread_setschedparam(table->loader, policy, &priority);
	return true;
}

static bool is_in_memory(const struct code_file *file)
{
	return fcntl(file->fd, F_GET_SEALS) >= 0;
}

// False if it is still being read, which only `may_defer` allows.
static bool make_ready(struct unwind_table *table, const struct arch *arch, bool may_defer)
{
	atomic_store_explicit(&table->used_ns, clock_ns(CLOCK_MONOTONIC_COARSE),
			      memory_order_relaxed);
	struct timespec until = {};
	if (!table->has_loader && !table->image && !table->unusable) {
		table->arch = arch;
		table->has_loader = may_defer && !is_in_memory(table->file) && start_loader(table);
		until = timespec_of(clock_ns(CLOCK_REALTIME) + LOADER_WAIT_NS);
		if (!table->has_loader)
			finish_loading(table, load(table));
	}
	void *usable;
	if (!may_defer)
		await_loader(table);
	else if (table->has_loader && !pthread_timedjoin_np(table->loader, &usable, &until))
		finish_loading(table, usable);
	return !table->has_loader;
}

struct rule rule_from_code(const struct arch *arch, struct code *code, uint64_t position,
			   bool exact)
{
	struct rule rule = arch->infer_rule(code, position, exact);
	rule.inferred = true;
	rule.keeps_record = rule.kind == RULE_RECORD || rule_saves_record(&rule) ||
			    rule.kind == RULE_RECORD_OR_UNKNOWN;
	return rule;
}

static bool find_entry(const struct unwind_table *table, uint64_t *ret)
{
	uint64_t address = table->image->header.e_entry;
	return address && image_address_to_offset(table->image, address, ret);
}

static bool in_entry_code(const struct unwind_table *table, const struct arch *arch,
			  struct code *code, uint64_t offset)
{
	uint64_t entry;
	return find_entry(table, &entry) && arch->in_entry_code(code, entry, offset);
}

// The program's own code may make a call of the same form, but that code goes on to return.
static bool starts_static_musl_thread(const struct unwind_table *table, const struct arch *arch,
				      struct code *code, uint64_t position,
				      const struct rule *inferred)
{
	uint64_t entry;
	return (inferred->kind == RULE_NONE || inferred->kind == RULE_RECORD) &&
	       arch->is_musl_entry && arch->starts_thread(code, position) &&
	       find_entry(table, &entry) && arch->is_musl_entry(code, entry);
}

static bool starts_thread(const struct code_file *file, const struct arch *arch, struct code *code,
			  uint64_t position)
{
	return is_c_library(file) && arch->starts_thread && arch->starts_thread(code, position);
}

static struct rule find_rule(struct unwind_table *table, const struct arch *arch, uint64_t offset,
			     bool exact, struct general_rule *general)
{
	struct rule rule = {.kind = RULE_NONE};
	uint64_t address, end;
	if (!image_offset_to_address(table->image, offset, &address))
		return rule;
	if (go_find_rule(&table->go, arch, address, exact, &rule))
		return rule;
	bool covered = cfi_find(table->cfi, address, &rule, general, &end);
	struct code code;
	code_open(&code, table->file->fd, 0);
	uint64_t position = offset + !exact;
	// Reading the code takes a system call, so only likely places are looked at.
	bool may_switch = covered && (rule.saves_result || (exact && table->may_hold_c_library));
	if (may_switch && arch->is_switching && arch->is_switching(&code, position, &rule))
		return (struct rule){.kind = RULE_OTHER_STACK};
	// A return address at the very end of a rule may really be the start of a trampoline.
	if (covered && (exact || end != address + 1 || rule.trampoline))
		return rule;

	enum trampoline trampoline = arch->trampoline_at(&code, position);
	if (trampoline == TRAMPOLINE_CONTEXT) {
		rule = (struct rule){.kind = RULE_ROOT, .trampoline = true};
	} else if (trampoline == TRAMPOLINE_SIGNAL) {
		rule = (struct rule){.kind = RULE_GENERAL, .trampoline = true, .interrupts = true};
		if (general)
			cfi_signal_rule(arch, general);
	} else if (covered) {
		return rule;
	} else if (in_entry_code(table, arch, &code, offset) ||
		   (!exact && starts_thread(table->file, arch, &code, position))) {
		rule = (struct rule){.kind = RULE_ROOT};
	} else {
		rule = rule_from_code(arch, &code, position, exact);
		if (!exact && starts_static_musl_thread(table, arch, &code, position, &rule))
			rule = (struct rule){.kind = RULE_ROOT};
	}
	return code_file_unchanged(table->file) ? rule : (struct rule){.kind = RULE_NONE};
}

struct rule table_rule(struct unwind_table *table, const struct arch *arch, uint64_t offset,
		       bool exact, bool may_defer, struct general_rule *general)
{
	// With nothing to read, all that is left is the kernel's word on frame pointers.
	struct rule rule = {.kind = RULE_NONE, .keeps_record = true};
	pthread_mutex_lock(&table->lock);
	if (!make_ready(table, arch, may_defer))
		rule = (struct rule){.kind = RULE_DEFERRED};
	else if (table->image && table->arch == arch)
		rule = find_rule(table, arch, offset, exact, general);
	pthread_mutex_unlock(&table->lock);
	return rule;
}

enum call_site table_call_site(struct unwind_table *table, const struct arch *arch, uint64_t offset)
{
	const struct code_file *file = table->file;
	struct code code;
	code_open(&code, file->fd, 0);
	if (!arch->follows_call(&code, offset))
		return code_file_unchanged(file) ? CALL_ABSENT : CALL_POSSIBLE;
	bool starts = starts_thread(file, arch, &code, offset) && code_file_unchanged(file);
	return starts ? CALL_STARTS_THREAD : CALL_POSSIBLE;
}

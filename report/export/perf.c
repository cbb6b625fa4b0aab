// A trace has offsets and no addresses, so each file gets a made-up place, the same in every
// process. perf then finds the names itself, in binaries that must have the recorded build ids.
#include "base/text.h"
#include "mmap/perfdata/format.h"
#include "mmap/perfdata/writer.h"
#include "report/export/export.h"

#include <sys/stat.h>

// Above any address that JIT code, which keeps its own, is likely to have.
#define FIRST_USER_ADDRESS (UINT64_C(1) << 48)
#define KERNEL_ADDRESS UINT64_C(0xffffffff81000000)
// Far from where modules really are, so that no line of kallsyms can be taken for theirs.
#define FIRST_MODULE_ADDRESS UINT64_C(0xffff900000000000)
#define PLACE_UNIT UINT64_C(4096)
#define LARGEST_OFFSET (UINT64_C(1) << 56)

struct placed_file {
	bool used, named, in_kernel, listed;
	uint64_t lowest, highest; // Offsets.
	uint64_t base;		  // The address of offset 0.
	char *path;
	struct process_record map;
};

struct process_file {
	uint32_t pid, file;
};

DEFINE_SET(mapped_files, struct process_file)
DEFINE_TABLE(announced_threads, uint32_t, const struct profile_thread *)

struct exporter {
	const struct profile *profile;
	struct perf_writer writer;
	struct placed_file *files;
	uint32_t *positions; // Of each selected event among those written.
	struct mapped_files mapped;
	struct announced_threads threads;

	struct kernel_sample sample;
	VEC(uint64_t) chain;
	VEC(struct perf_branch_entry) branches;
};

static void measure_files(struct exporter *exporter)
{
	const struct profile *profile = exporter->profile;
	vec_for(frame, &profile->frames) {
		const struct profile_function *function =
			&profile->functions.items[frame->function];
		struct placed_file *placed = &exporter->files[function->file];
		uint64_t offset = MIN(frame->offset, LARGEST_OFFSET);
		placed->lowest = placed->used ? MIN(placed->lowest, offset) : offset;
		placed->highest = MAX(placed->highest, offset);
		placed->named |= *function->symbol != '\0';
		placed->used = true;
	}
}

// Without a build id, perf trusts whatever is at the path.
static char *path_for(const struct profile_file *file, struct process_record *map)
{
	if (file->kind == CODE_JIT)
		return str_copy("//anon");
	struct stat status;
	const struct file_identity *identity = &file->identity;
	if (file->kind != CODE_ELF || identity->build_id.size || stat(file->path, &status))
		return str_copy(file->path);
	if ((uint64_t)status.st_size != identity->size || status.st_ino != identity->inode ||
	    timespec_ns(status.st_mtim) != identity->modified_ns)
		return str_printf("%s (deleted)", file->path);
	map->device = status.st_dev;
	map->inode = status.st_ino;
	return str_copy(file->path);
}

// Where we could not vouch for the offsets, perf must not take the running kernel's names.
static struct build_id build_id_for(const struct profile_file *file,
				    const struct placed_file *placed)
{
	struct build_id id = file->identity.build_id;
	if ((file->kind == CODE_KERNEL && !placed->named) ||
	    (file->kind == CODE_VDSO && !id.size)) {
		id.size = MAX_BUILD_ID;
		memset(id.bytes, 0xff, MAX_BUILD_ID);
	}
	return id;
}

static void place_files(struct exporter *exporter)
{
	uint64_t next_user = FIRST_USER_ADDRESS, next_module = FIRST_MODULE_ADDRESS;
	bool has_kernel = false;
	for (size_t i = 0; i < exporter->profile->files.len; i++) {
		const struct profile_file *file = &exporter->profile->files.items[i];
		struct placed_file *placed = &exporter->files[i];
		if (!placed->used || file->kind == CODE_UNKNOWN)
			continue;
		struct process_record *map = &placed->map;
		uint64_t size = roundup(placed->highest + 1, PLACE_UNIT);
		placed->in_kernel = file_is_kernel(file) || file->kind == CODE_OFF_CPU;
		if (file->kind == CODE_KERNEL && !TAKE_AS(has_kernel, true)) {
			placed->path = str_copy(KERNEL_NAME "_text");
			map->start = map->offset = placed->base = KERNEL_ADDRESS;
		} else if (file->kind == CODE_JIT) {
			map->start = map->offset = placed->lowest - placed->lowest % PLACE_UNIT;
		} else {
			uint64_t *next = placed->in_kernel ? &next_module : &next_user;
			map->start = placed->base = TAKE_AS(*next, *next + size + PLACE_UNIT);
			// perf knows one kernel, so those of merged traces pass as modules.
			if (file->kind == CODE_KERNEL)
				placed->path = str_printf("[kernel_%zu]", i);
		}
		map->change = placed->in_kernel ? PROCESS_KERNEL_MAP : PROCESS_MAP;
		map->end = placed->base + size;
		map->text = placed->path = placed->path ?: path_for(file, map);
		map->build_id = build_id_for(file, placed);
	}
}

static void add_mapping(struct exporter *exporter, struct placed_file *placed, uint32_t pid,
			uint64_t time_ns)
{
	struct process_record *map = &placed->map;
	bool is_kernel = placed->base == KERNEL_ADDRESS;
	// For tools that do not look for ids in mappings.
	if (map->build_id.size && !TAKE_AS(placed->listed, true))
		perf_writer_list_file(&exporter->writer, is_kernel ? KERNEL_NAME : map->text,
				      placed->in_kernel, &map->build_id);
	map->pid = map->tid = pid;
	map->time_ns = time_ns;
	perf_writer_add_process(&exporter->writer, map);
}

static struct placed_file *placed_at(const struct exporter *exporter, uint32_t frame)
{
	return &exporter->files[frame_function(exporter->profile, frame)->file];
}

// Maps the frame's file into the sample's process, unless it is there.
static uint64_t address_of(struct exporter *exporter, uint32_t frame)
{
	struct placed_file *placed = placed_at(exporter, frame);
	if (!placed->path)
		return 0;
	const struct record_origin *origin = &exporter->sample.origin;
	bool added = false;
	if (!placed->in_kernel)
		mapped_files_add(
			&exporter->mapped,
			(struct process_file){origin->pid, (uint32_t)(placed - exporter->files)},
			&added);
	if (added)
		add_mapping(exporter, placed, origin->pid, origin->time_ns);
	return placed->base + MIN(exporter->profile->frames.items[frame].offset, LARGEST_OFFSET);
}

static void announce_thread(struct exporter *exporter, const struct profile_thread *thread,
			    uint64_t time_ns)
{
	const struct profile_thread **known =
		&announced_threads_add(&exporter->threads, thread->tid, NULL)->value;
	const struct profile_thread *before = TAKE_AS(*known, thread);
	struct process_record record = {PROCESS_FORK, thread->pid, thread->tid, .time_ns = time_ns,
					.text = thread->comm};
	// Only a fork moves a thread id to another process.
	if (before && before->pid != thread->pid)
		perf_writer_add_process(&exporter->writer, &record);
	record.change = PROCESS_RENAME;
	if (before != thread)
		perf_writer_add_process(&exporter->writer, &record);
}

// An address in no file counts as on the side of the one that called it.
static bool starts_in_kernel(const struct exporter *exporter, const struct tally *tally)
{
	const struct profile_node *nodes = exporter->profile->nodes.items;
	const struct placed_file *placed = placed_at(exporter, tally->frame);
	for (uint32_t at = tally->callers; !placed->path && at >= STACK_ENDS; at = nodes[at].parent)
		placed = placed_at(exporter, nodes[at].frame);
	return placed->in_kernel;
}

static void make_chain(struct exporter *exporter, const struct tally *tally, bool in_kernel)
{
	const struct profile_node *nodes = exporter->profile->nodes.items;
	exporter->chain.len = 0;
	vec_push(&exporter->chain, (uint64_t)(in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER));
	vec_push(&exporter->chain, exporter->sample.ip);
	uint32_t at = tally->callers;
	for (; at >= STACK_ENDS; at = nodes[at].parent) {
		const struct placed_file *placed = placed_at(exporter, nodes[at].frame);
		if (placed->path && placed->in_kernel != TAKE_AS(in_kernel, placed->in_kernel))
			vec_push(&exporter->chain,
				 (uint64_t)(in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER));
		vec_push(&exporter->chain, address_of(exporter, nodes[at].frame));
	}
	if (at != STACK_WHOLE)
		vec_push(&exporter->chain, (uint64_t)PERF_CONTEXT_USER);
	exporter->sample.chain = exporter->chain.items;
	exporter->sample.chain_length = exporter->chain.len;
}

static void add_sample(struct exporter *exporter, const struct profile_sample *from)
{
	const struct profile *profile = exporter->profile;
	const struct tally *tally = sample_tally(profile, from);
	const struct profile_thread *thread = &profile->threads.items[tally->thread];
	announce_thread(exporter, thread, from->time_ns);
	bool in_kernel = starts_in_kernel(exporter, tally);
	struct kernel_sample *sample = &exporter->sample;
	sample->origin = (struct record_origin){thread->pid, thread->tid, from->cpu, from->time_ns,
						exporter->positions[from->event]};
	sample->mode = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	sample->ip = address_of(exporter, tally->frame);
	sample->period = from->period;
	make_chain(exporter, tally, in_kernel);
	exporter->branches.len = 0;
	for (size_t i = 0; i < from->branch_count; i++) {
		const struct trace_branch *branch =
			&profile->branches.items[from->first_branch + i];
		vec_push(&exporter->branches,
			 (struct perf_branch_entry){.from = address_of(exporter, branch->from),
						    .to = address_of(exporter, branch->to)});
	}
	sample->branches = exporter->branches.items;
	sample->branch_count = exporter->branches.len;
	perf_writer_add_sample(&exporter->writer, sample);
}

static void add_kernel_mappings(struct exporter *exporter)
{
	bool any = false;
	for (size_t i = 0; i < exporter->profile->files.len; i++) {
		if (exporter->files[i].in_kernel)
			add_mapping(exporter, &exporter->files[i], UINT32_MAX, 0);
		any |= exporter->files[i].in_kernel;
	}
	// Without one, perf warns that kernel addresses were restricted.
	struct placed_file unused = {.map = {PROCESS_KERNEL_MAP, .start = KERNEL_ADDRESS,
					     .end = KERNEL_ADDRESS + PLACE_UNIT,
					     .offset = KERNEL_ADDRESS,
					     .text = KERNEL_NAME "_text"}};
	if (!any)
		add_mapping(exporter, &unused, UINT32_MAX, 0);
}

static void write_records(struct exporter *exporter)
{
	const struct profile *profile = exporter->profile;
	exporter->writer.has_cpus = true;
	vec_for(sample, &profile->samples)
		exporter->writer.has_cpus &= sample->cpu != UNKNOWN_CPU;
	perf_writer_start(&exporter->writer);
	add_kernel_mappings(exporter);
	vec_for(sample, &profile->samples)
		add_sample(exporter, sample);
	uint64_t lost = profile_losses(profile).samples;
	if (lost)
		perf_writer_add_lost(&exporter->writer, lost, exporter->sample.origin.time_ns);
	perf_writer_finish(&exporter->writer);
}

static struct error *write_perf(const struct profile *profile, FILE *file,
				const struct notices *notices)
{
	AUTO_FREE_VEC VEC(struct trace_event) events = {};
	AUTO_FREE uint32_t *positions = mem_alloc(profile->events.len + 1, sizeof(*positions));
	for (size_t i = 0; i < profile->events.len; i++) {
		positions[i] = (uint32_t)events.len;
		if (profile->events.items[i].selected)
			vec_push(&events, profile->events.items[i].about);
	}
	if (!events.len)
		return error_new("the trace has no events to export");
	if (profile_has_flag(profile, EVENT_TEXT))
		notice(notices,
		       "the fields of tracepoints are left out: a trace keeps them only as text");
	struct trace_info info = *profile->traces.items[0].info;
	info.events = events.items;
	info.event_count = events.len;
	AUTO_FREE struct placed_file *files = mem_alloc(profile->files.len, sizeof(*files));
	struct exporter exporter = {
		profile, {.file = file, .info = &info}, files, .positions = positions};
	measure_files(&exporter);
	place_files(&exporter);
	write_records(&exporter);
	for (size_t i = 0; i < profile->files.len; i++)
		free(files[i].path);
	mapped_files_free(&exporter.mapped);
	announced_threads_free(&exporter.threads);
	vec_free(&exporter.chain);
	vec_free(&exporter.branches);
	return NULL;
}

const struct export_format export_perf = {
	.name = "perf",
	.summary = "perf.data, for perf and the tools that read its files",
	.needs = NEED_STACKS | NEED_SAMPLES | NEED_BRANCHES,
	.binary = true,
	.write = write_perf,
};

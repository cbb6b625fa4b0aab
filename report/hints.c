// The closing lines of a report: what to install or switch on to get more names and lines.
#include "report/notes.h"
#include "report/symbols/advice.h"

#define NOTABLE_PERCENT 1.0
#define MOST_HINTS 8

static const struct runtime {
	const char *marks[3]; // How its thread or one of its files is named.
	const char *advice;
} runtimes[] = {
	{{"node", "libnode"}, "run node with --perf-basic-prof"},
	{{"java", "libjvm"},
	 "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer"},
	{{"python", "libpython"}, "run python with -X perf"},
	{{"dotnet", "libcoreclr", "libclrjit"}, "run .NET with DOTNET_PerfMapEnabled=1"},
};

struct lack {
	const struct profile_file *file;
	uint64_t samples;
	const char *comm;
};

DEFINE_TABLE(lack_table, const void *, struct lack)

static const struct runtime *runtime_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(runtimes); i++) {
		for (size_t j = 0; j < ARRAY_LEN(runtimes[i].marks) && runtimes[i].marks[j]; j++) {
			if (starts_with(name, runtimes[i].marks[j]))
				return &runtimes[i];
		}
	}
	return NULL;
}

DEFINE_TABLE(process_runtimes, uint32_t, const struct runtime *)

static void find_runtimes(const struct profile *profile, struct process_runtimes *found)
{
	vec_for(thread, &profile->threads) {
		const struct runtime *runtime = runtime_named(thread->comm);
		if (runtime)
			process_runtimes_add(found, thread->pid, NULL)->value = runtime;
	}
	AUTO_FREE const struct runtime **of_files =
		mem_alloc(profile->files.len, sizeof(*of_files));
	for (size_t i = 0; i < profile->files.len; i++)
		of_files[i] = runtime_named(profile->files.items[i].name);
	vec_for(event, &profile->events) {
		vec_for(tally, &event->tallies) {
			const struct runtime *runtime =
				of_files[frame_function(profile, tally->frame)->file];
			if (runtime)
				process_runtimes_add(
					found, profile->threads.items[tally->thread].pid, NULL)
					->value = runtime;
		}
	}
}

static const char *jit_advice(const struct process_runtimes *known, uint32_t pid)
{
	const struct process_runtimes_entry *entry = process_runtimes_find(known, pid);
	if (entry)
		return entry->value->advice;
	return "have its runtime write /tmp/perf-PID.map, as node --perf-basic-prof does";
}

static char *file_advice(const struct profile_file *file, bool lines)
{
	if (file_is_kernel(file))
		return str_copy(
			"record as root, with kernel.kptr_restrict below 2; read a perf.data file on its own kernel");
	if (file->kind == CODE_VDSO)
		return str_copy("the kernel publishes no names for its inner functions");
	if (file->status != SOURCE_FOUND)
		return str_printf("%s; put the one that ran under --symfs, or set DEBUGINFOD_URLS",
				  file->status == SOURCE_CHANGED ? "the file has changed"
								 : "the file is not here");
	if (lines)
		return str_copy(
			"build it with -g, install its debug symbols, or set DEBUGINFOD_URLS");
	return advice_for_unnamed(file->path);
}

// Gathers samples by the hint that they call for: one for each file, and one for each runtime.
static void gather(const struct profile *profile, bool lines, struct lack_table *lacks)
{
	CLEANUP(process_runtimes_free) struct process_runtimes known = {};
	bool looked = false;
	vec_for(event, &profile->events) {
		for (size_t i = 0; event->selected && i < event->tallies.len; i++) {
			const struct tally *tally = &event->tallies.items[i];
			const struct profile_file *file = frame_file(profile, tally->frame);
			bool lacking = lines ? file->sought && !file->has_lines &&
						       file->status != SOURCE_CHANGED
					     : !*frame_function(profile, tally->frame)->symbol;
			if (!lacking || file->kind == CODE_UNKNOWN || file->kind == CODE_OFF_CPU)
				continue;
			const struct profile_thread *thread =
				&profile->threads.items[tally->thread];
			const void *key = file;
			if (file->kind == CODE_JIT) {
				if (!TAKE_AS(looked, true))
					find_runtimes(profile, &known);
				key = jit_advice(&known, thread->pid);
			}
			struct lack *lack = &lack_table_add(lacks, key, NULL)->value;
			*lack = (struct lack){file, lack->samples + tally->weight.samples,
					      thread->comm};
		}
	}
}

static int compare_largest_first(const void *left, const void *right)
{
	const struct lack_table_entry *a = left, *b = right;
	return COMPARE(b->value.samples, a->value.samples) ?: COMPARE(a->value.file, b->value.file);
}

static void say_lacks(const struct profile *profile, bool lines, const struct notices *to)
{
	CLEANUP(lack_table_free) struct lack_table lacks = {};
	gather(profile, lines, &lacks);
	vec_sort(&lacks, compare_largest_first);
	for (size_t i = 0; i < MIN(lacks.len, MOST_HINTS); i++) {
		const struct lack *lack = &lacks.items[i].value;
		double percent = percent_of(lack->samples, profile_sample_count(profile));
		if (percent < NOTABLE_PERCENT)
			break;
		if (lack->file->kind == CODE_JIT) {
			notice(to, "%.1f%% of samples are in unnamed JIT code of %s: %s", percent,
			       lack->comm, (const char *)lacks.items[i].key);
			continue;
		}
		AUTO_FREE char *advice = file_advice(lack->file, lines);
		notice(to, "%.1f%% of samples are in code of %s that has no %s: %s", percent,
		       lack->file->path, lines ? "line numbers" : "names", advice);
	}
}

void profile_say_hints(const struct profile *profile, bool lines, const struct notices *to)
{
	say_lacks(profile, false, to);
	if (lines)
		say_lacks(profile, true, to);
}

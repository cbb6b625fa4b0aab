// version1.data must read the same for ever. If this test fails, mend the reader and not the file.
#include "base/buffer.h"
#include "mmap/trace/reader.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <inttypes.h>

static const char expected[] =
	"prec -g -- shop|shop|0.1.0|example|6.1.0|x86_64|Example CPU|2|5000000000|1700000000000000000\n"
	"event cpu-clock|cycles|1:0 250000 0 0 0 3\n"
	"event page-faults|faults|1:2 0 0 0 0 16\n"
	"event sched:sched_switch|sched:sched_switch/nr=9/|2:316 1 0 9 -1 64\n"
	"event branches|branches|0:4 0 100 0 -1 32\n"
	"segment\n"
	"5000250000 e0 x250000 c0 shop 4000/4000 0:_ZN4shop5parseEv@3000+10 0:serve@2000+20 0:main@1000+30 end 0\n"
	"5000250000 e1 x3 c0 shop 4000/4000 0:_ZN4shop5parseEv@3000+10 0:serve@2000+20 0:main@1000+30 end 0\n"
	"5000501000 e0 x250000 c0 shop 4000/4000 0:pay@4000+8 0:serve@2000+40 0:main@1000+30 end 0\n"
	"5000749000 e0 x250000 c0 shop 4000/4000 0:_ZN4shop5parseEv@3000+18 0:serve@2000+20 0:main@1000+30 end 0\n"
	"5000300000 e0 x250000 c1 worker 4000/4007 0:@0+6123 0:serve@2000+20 end 1\n"
	"5000550000 e0 x250000 c1 worker 4000/4007 1:@0+7f0000001010 0:serve@2000+60 0:main@1000+30 end 0\n"
	"file 1 /opt/shop/bin/shop deadbeef 40960 77 1700000000000000000\n"
	"file 5 [JIT] tid 4000  0 0 5\n"
	"lost 0 0 0 0\n"
	"5001200000 e2 x1 c1 worker 4000/4007 2:schedule@9000+abc 0:pay@4000+10 0:serve@2000+40 0:main@1000+30 end 0 prev_comm=worker next_pid=0\n"
	"5001300000 e3 x70000 c0 shop 4000/4000 0:_ZN4shop5parseEv@3000+10 end 0 0:serve@2000+20 0:_ZN4shop5parseEv@3000+0\n"
	"file 3 [kernel.kallsyms]  0 0 0\n"
	"lost 5 1 2 3000\n"
	"late [JIT] tid 4000 7f0000001010 JS:render@7f0000001000\n"
	"segment\n"
	"5002250000 e0 x250000 c0 shop 4000/4000 0:_ZN4shop5parseEv@3000+10 0:serve@2000+20 0:main@1000+30 end 0\n"
	"file 1 /opt/shop/bin/shop deadbeef 40960 77 1700000000000000000\n"
	"lost 0 0 0 0\n"
	"end 5003000000 1400000 200000 2 1600000/1500000 4/3 1/1 70001/70000\n";

struct dump {
	struct buffer text;
	size_t files;
};

static void dump_info(struct buffer *out, const struct trace_info *info)
{
	buffer_printf(out, "%s|%s|%s|%s|%s|%s|%s|%u|%" PRIu64 "|%" PRIu64 "\n", info->command,
		      info->target, info->version, info->host, info->kernel, info->arch,
		      info->cpu_model, info->cpu_count, info->start_ns, info->start_real_ns);
	for (size_t i = 0; i < info->event_count; i++) {
		const struct trace_event *event = &info->events[i];
		buffer_printf(
			out,
			"event %s|%s|%u:%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d %u\n",
			event->name, event->requested, event->type, event->config, event->period,
			event->frequency, event->most_shown, event->leader, event->flags);
	}
}

static void dump_frame(struct buffer *out, const struct trace_dictionary *dictionary, uint32_t id)
{
	const struct trace_frame *frame = &dictionary->frames.items[id];
	const struct trace_function *function = &dictionary->functions.items[frame->function];
	buffer_printf(out, " %u:%s@%" PRIx64 "+%" PRIx64, function->file, function->symbol,
		      function->start, frame->offset - function->start);
}

static void dump_sample(struct buffer *out, const struct trace_block *block,
			const struct trace_sample *sample)
{
	const struct trace_dictionary *dictionary = block->dictionary;
	const struct trace_thread *thread = &dictionary->threads.items[sample->thread];
	buffer_printf(out, "%" PRIu64 " e%u x%" PRIu64 " c%u %s %u/%u", sample->time_ns,
		      sample->event, sample->period, sample->cpu, thread->comm, thread->pid,
		      thread->tid);
	dump_frame(out, dictionary, sample->frame);
	uint32_t node = sample->callers;
	for (; node >= STACK_ENDS; node = dictionary->nodes.items[node].parent)
		dump_frame(out, dictionary, dictionary->nodes.items[node].frame);
	buffer_printf(out, " end %u", node);
	for (uint32_t i = 0; i < sample->branch_count; i++) {
		dump_frame(out, dictionary, block->branches[sample->first_branch + i].from);
		dump_frame(out, dictionary, block->branches[sample->first_branch + i].to);
	}
	buffer_printf(out, "%s%s\n", sample->text ? " " : "", sample->text ? sample->text : "");
}

static void dump_block(void *context, const struct trace_block *block)
{
	struct dump *dump = context;
	if (block->starts_segment) {
		buffer_add_text(&dump->text, "segment\n");
		dump->files = 0;
	}
	for (size_t i = 0; i < block->sample_count; i++)
		dump_sample(&dump->text, block, &block->samples[i]);
	while (dump->files < block->dictionary->files.len) {
		const struct trace_file *file = &block->dictionary->files.items[dump->files++];
		buffer_printf(&dump->text, "file %u %s %s %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
			      file->kind, file->path,
			      build_id_format(&file->identity.build_id).text, file->identity.size,
			      file->identity.inode, file->identity.modified_ns);
	}
	const struct trace_losses *lost = &block->losses;
	buffer_printf(&dump->text, "lost %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
		      lost->samples, lost->process_records, lost->throttles, lost->throttled_ns);
}

static void dump_late_name(void *context, const struct late_name *name)
{
	buffer_printf(&((struct dump *)context)->text, "late %s %" PRIx64 " %s@%" PRIx64 "\n",
		      name->file.path, name->offset, name->function.symbol, name->function.start);
}

Test(trace_version1, reads_as_it_was_written, .timeout = 300)
{
	AUTO_FREE char *path = str_printf("%s/tests/trace/version1.data", getenv("SOURCE"));
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	AUTO(trace_reader) *reader = NULL;
	cr_assert_null(trace_reader_open(fd, path, &reader));
	const struct trace_info *info = trace_reader_info(reader);
	struct dump dump = {};
	dump_info(&dump.text, info);
	cr_assert_null(trace_reader_read(
		reader, 0, UINT64_MAX, &(struct trace_visitor){dump_block, dump_late_name, &dump}));

	const struct trace_ending *ending = trace_reader_state(reader)->ending;
	cr_assert(ending && !trace_reader_state(reader)->damaged_segments);
	buffer_printf(&dump.text, "end %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
		      ending->end_ns, ending->user_ns, ending->system_ns, ending->tasks_ended);
	for (size_t i = 0; i < info->event_count; i++)
		buffer_printf(&dump.text, " %" PRIu64 "/%" PRIu64, ending->totals[i].counted,
			      ending->totals[i].sampled);
	buffer_add_char(&dump.text, '\n');
	cr_assert_str_eq(buffer_string(&dump.text), expected, "it now reads:\n%s", dump.text.items);
	buffer_free(&dump.text);
}

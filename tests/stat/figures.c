// What only a hardware PMU brings about, from readings that are made up.
#include "report/counts.h"
#include "sample/stat/tally.h"
#include "tests/support/shell.h"

TestSuite(stat_figures, .timeout = 300);

static const struct counted_event events[] = {
	{.name = "cycles", .scale = 1, .config = PERF_COUNT_HW_CPU_CYCLES, .supported = true},
	{.name = "instructions",
	 .scale = 1,
	 .config = PERF_COUNT_HW_INSTRUCTIONS,
	 .supported = true},
	{.name = "branches",
	 .scale = 1,
	 .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
	 .supported = true},
};

Test(stat_figures, each_counter_is_scaled_by_its_own_share_of_the_interval)
{
	struct count row = {};
	count_add_reading(&row, events, (struct reading){1100, 500, 200},
			  (struct reading){100, 100, 100});
	count_add_reading(&row, events, (struct reading){7, 400, 400}, (struct reading){});
	cr_assert(row.value == 4007 && row.enabled_ns == 800 && row.running_ns == 500);
}

static char *print(struct counts_view view)
{
	struct count rows[] = {
		{.event = 0,
		 .counted = true,
		 .value = 2000000,
		 .enabled_ns = 400,
		 .running_ns = 100},
		{.event = 1,
		 .counted = true,
		 .value = 3000000,
		 .enabled_ns = 400,
		 .running_ns = 400},
		{.event = 2, .enabled_ns = 400},
	};
	struct counts counts = {events, ARRAY_LEN(events), {rows, ARRAY_LEN(rows), 0}, .runs = 1};
	view.target = "app";
	view.metrics = &(struct metric_list){};
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);
	counts_print(&view, &counts, file);
	fclose(file);
	return text;
}

Test(stat_figures, multiplexing_is_said_in_every_format)
{
	AUTO_FREE char *table = print((struct counts_view){.group_digits = true});
	const char *parts[] = {"2,000,000      cycles", "(25.00%)", "1.500 insn per cycle",
			       "scaled up", "<not counted>      branches"};
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		assert_contains(table, parts[i]);
	AUTO_FREE char *fields = print((struct counts_view){.separator = ";"});
	cr_assert_str_eq(fields, "2000000;;cycles;100;25.00;;\n"
				 "3000000;;instructions;400;100.00;1.500;insn per cycle\n"
				 "<not counted>;;branches;0;0.00;;\n");
	AUTO_FREE char *json = print((struct counts_view){.json = true});
	assert_contains(json, "\"running_ns\":100,\"multiplexed\":true");
	assert_contains(json, "\"branches\",\"count\":null,\"supported\":true");
}

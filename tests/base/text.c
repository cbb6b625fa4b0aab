#include "base/text.h"

#include "base/cpu_list.h"

#include <criterion/criterion.h>

Test(text, unsafe_bytes_are_escaped_and_others_kept)
{
	AUTO_BUFFER out = {};
	text_add_printable(&out, "a\n\033[2J\xff\xc2\x9b caf\xc3\xa9 \xed\xa0\x80\xc3");
	cr_assert_str_eq(buffer_string(&out),
			 "a\\x0a\\x1b[2J\\xff\\xc2\\x9b caf\xc3\xa9 \\xed\\xa0\\x80\\xc3");
}

Test(text, durations_and_sizes)
{
	uint64_t value = 0;
	cr_assert(!failed(parse_duration("1.5s", NS_PER_MS, &value)) && value == 1500 * NS_PER_MS);
	cr_assert(!failed(parse_duration("20", NS_PER_MS, &value)) && value == 20 * NS_PER_MS);
	cr_assert(!failed(parse_size("64m", &value)) && value == 64 << 20);
	const char *bad[] = {"", "-1", "5x", "1e3", "1.2.3", "0x10", "99999999999999999999"};
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		cr_assert(failed(parse_duration(bad[i], 1, &value)) &&
				  failed(parse_size(bad[i], &value)),
			  "%s", bad[i]);
}

Test(text, only_a_close_word_is_suggested)
{
	struct suggestion close = {.word = "reprot"}, far = {.word = "banana"};
	const char *words[] = {"record", "report", "export"};
	for (size_t i = 0; i < ARRAY_LEN(words); i++) {
		suggestion_consider(&close, words[i]);
		suggestion_consider(&far, words[i]);
	}
	cr_assert_str_eq(close.best, "report");
	cr_assert_null(far.best);
}

Test(text, cpu_lists)
{
	CLEANUP(cpu_list_free) struct cpu_list cpus = {};
	cr_assert(!failed(cpu_list_parse("8, 0-2,1\r\n", &cpus)));
	cr_assert_eq(cpus.len, 4);
	cr_assert_arr_eq(cpus.items, ((int[]){0, 1, 2, 8}), 4 * sizeof(int));
	const char *bad[] = {"1,", "3-1", "-1", "a", "0-99999"};
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		cr_assert(failed(cpu_list_parse(bad[i], &cpus)), "%s", bad[i]);
}

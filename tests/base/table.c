#include "base/table.h"

#include "base/string_pool.h"
#include "tests/support/random.h"

#include <criterion/criterion.h>

DEFINE_TABLE(numbers, uint32_t, uint64_t)

Test(table, agrees_with_an_array_through_adds_and_removes)
{
	CLEANUP(numbers_free) struct numbers table = {};
	uint64_t expected[500] = {}, seed = 1;
	for (int step = 0; step < 50000; step++) {
		uint32_t key = random_below(&seed, ARRAY_LEN(expected));
		struct numbers_entry *entry = numbers_find(&table, key);
		if ((entry ? entry->value : 0) != expected[key])
			cr_assert_fail("key %u is wrong at step %d", key, step);
		if (entry && random_below(&seed, 2)) {
			numbers_remove(&table, entry);
			expected[key] = 0;
		} else {
			expected[key] = numbers_add(&table, key, NULL)->value =
				random_next(&seed) | 1;
		}
	}
}

Test(table, pooled_strings_keep_their_ids_and_places)
{
	CLEANUP(string_pool_free) struct string_pool pool = {};
	const char *first = string_pool_keep(&pool, "name 0");
	for (uint32_t i = 0; i < 10000; i++) {
		AUTO_FREE char *name = str_printf("name %u", i % 5000);
		if (string_pool_intern(&pool, name) != i % 5000)
			cr_assert_fail("%s has the wrong id", name);
	}
	cr_assert_eq(string_pool_get(&pool, string_pool_intern_n(&pool, "name 01", 6)), first);
}

// Threads add and look up far more rules than the pool holds. A rule that is found must be whole,
// and that of its own file and place.
#include "sample/unwind/pool.h"
#include "tests/support/random.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#define THREADS 3
#define TURNS 300000
#define FILES 4
#define PLACES 20000

static struct rule_pool *pool;
static atomic_size_t found, wrong;

static void *run(void *seed)
{
	uint64_t random = (uintptr_t)seed;
	for (size_t turn = 0; turn < TURNS; turn++) {
		// Every other turn is at a few places, so that the threads meet.
		int32_t key = (int32_t)random_below(&random, turn % 2 ? PLACES : 3);
		uint32_t serial = 1 + random_below(&random, FILES);
		struct rule right = {key, -key, (int32_t)serial, .kind = RULE_FROM_SP}, rule;
		if (!rule_pool_find(pool, (uint64_t)key, serial, &rule)) {
			rule_pool_add(pool, (uint64_t)key, serial, right);
			continue;
		}
		found++;
		wrong += rule.cfa != right.cfa || rule.return_slot != right.return_slot ||
			 rule.fp_slot != right.fp_slot || rule.kind != right.kind;
	}
	return NULL;
}

int main(void)
{
	pool = rule_pool_new(THREADS);
	pthread_t threads[THREADS];
	for (uintptr_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, run, (void *)i);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	rule_pool_free(pool);
	printf("rule pool: %zu rules found, %zu wrong\n", (size_t)found, (size_t)wrong);
	return wrong || found < THREADS * TURNS / 2;
}

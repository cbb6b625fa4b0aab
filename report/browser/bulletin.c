#include "report/browser/bulletin.h"

#include "base/string_pool.h"

#include <pthread.h>

struct bulletin {
	struct notices notices;
	pthread_mutex_t lock;
	struct string_pool lines;
};

static void keep_line(void *context, const char *line)
{
	struct bulletin *bulletin = context;
	pthread_mutex_lock(&bulletin->lock);
	string_pool_intern(&bulletin->lines, line);
	pthread_mutex_unlock(&bulletin->lock);
}

struct bulletin *bulletin_new(void)
{
	struct bulletin *bulletin = NEW(struct bulletin);
	bulletin->notices = (struct notices){keep_line, bulletin};
	pthread_mutex_init(&bulletin->lock, NULL);
	return bulletin;
}

void bulletin_free(struct bulletin *bulletin)
{
	pthread_mutex_destroy(&bulletin->lock);
	string_pool_free(&bulletin->lines);
	free(bulletin);
}

const struct notices *bulletin_notices(struct bulletin *bulletin)
{
	return &bulletin->notices;
}

void bulletin_repeat(struct bulletin *bulletin, const struct notices *to)
{
	pthread_mutex_lock(&bulletin->lock);
	vec_for(line, &bulletin->lines.strings)
		notice(to, "%s", *line);
	pthread_mutex_unlock(&bulletin->lock);
}

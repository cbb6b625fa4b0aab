#include "report/browser/scene.h"

static bool has_thread(const struct zoom *zoom, const struct profile_thread *thread)
{
	if (!zoom->comm)
		return true;
	if (zoom->task_key == SORT_COMM)
		return !strcmp(thread->comm, zoom->comm);
	return zoom->task == (zoom->task_key == SORT_PID ? thread->pid : thread->tid);
}

struct sieve {
	bool *threads, *frames, *callers;
};

// As with --dso, where callers have rows a sample stays if any of them is in the file.
static struct sieve make_sieve(const struct profile *profile, const struct zoom *zoom,
			       bool children)
{
	struct sieve sieve = {mem_alloc(profile->threads.len + 1, sizeof(bool)),
			      mem_alloc(profile->frames.len, sizeof(bool)),
			      mem_alloc(profile->nodes.len, sizeof(bool))};
	for (size_t id = 0; id < profile->threads.len; id++)
		sieve.threads[id] = has_thread(zoom, &profile->threads.items[id]);
	for (uint32_t id = 0; id < profile->frames.len; id++)
		sieve.frames[id] =
			!zoom->file || !strcmp(frame_file(profile, id)->name, zoom->file);
	for (size_t id = STACK_ENDS; children && id < profile->nodes.len; id++) {
		const struct profile_node *node = &profile->nodes.items[id];
		sieve.callers[id] = sieve.callers[node->parent] || sieve.frames[node->frame];
	}
	return sieve;
}

static struct tallies sift(const struct tallies *all, const struct sieve *sieve)
{
	struct tallies kept = {};
	vec_for(tally, all) {
		if (sieve->threads[tally->thread] &&
		    (sieve->frames[tally->frame] || sieve->callers[tally->callers]))
			vec_push(&kept, *tally);
	}
	return kept;
}

struct error *scene_new(const struct profile *whole, const struct zoom *zoom,
			const struct report_options *options, struct scene **ret)
{
	AUTO(scene) *scene = NEW(struct scene);
	*scene = (struct scene){*whole, *options, NULL};
	memset(&scene->profile.events, 0, sizeof(scene->profile.events));
	struct sieve sieve = make_sieve(whole, zoom, options->children);
	vec_for(from, &whole->events) {
		struct profile_event event = *from;
		event.tallies = sift(&from->tallies, &sieve);
		event.branches = sift(&from->branches, &sieve);
		event.total = (struct weight){};
		vec_for(tally, &event.tallies)
			weight_add(&event.total, tally->weight);
		vec_push(&scene->profile.events, event);
	}
	free(sieve.threads);
	free(sieve.frames);
	free(sieve.callers);
	TRY(report_new(&scene->profile, &scene->options, &scene->report));
	*ret = TAKE(scene);
	return NULL;
}

void scene_free(struct scene *scene)
{
	if (scene->report)
		report_free(scene->report);
	vec_for(event, &scene->profile.events) {
		vec_free(&event->tallies);
		vec_free(&event->branches);
	}
	vec_free(&scene->profile.events);
	free(scene);
}

const struct profile_thread *scene_row_thread(struct scene *scene, uint32_t event,
					      const struct row *row)
{
	struct grouping *grouping = scene->report->grouping;
	AUTO_FREE uint64_t *periods = mem_alloc(scene->profile.threads.len, sizeof(*periods));
	uint32_t best = row->thread;
	vec_for(tally, &scene->profile.events.items[event].tallies) {
		if (grouping_site(grouping, grouping_self_place(grouping, tally->frame)) !=
			    row->key.site ||
		    grouping_context(grouping, tally) != row->key.context)
			continue;
		periods[tally->thread] += tally->weight.period;
		if (periods[tally->thread] > periods[best])
			best = tally->thread;
	}
	return &scene->profile.threads.items[best];
}

uint64_t identity_add_text(uint64_t identity, const char *text)
{
	for (size_t left = strlen(text), size; left; text += size, left -= size) {
		uint64_t word = 0;
		memcpy(&word, text, size = MIN(left, sizeof(word)));
		identity = identity_add(identity, word);
	}
	return identity_add(identity, 0);
}

uint64_t identity_of_place(const struct profile *profile, uint32_t place)
{
	struct place_identity names = place_identity(profile, place);
	return identity_add_text(identity_add_text(names.inlined, names.name), names.file);
}

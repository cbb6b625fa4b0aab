// Gives frames their lines and inlined functions.
#include "report/model/loader.h"

DEFINE_TABLE(shown_names, struct name_in_file, const char *) // By symbol.
DEFINE_TABLE(kept_strings, const char *, const char *)

struct found_places {
	VEC(struct source_place) places;
	struct id_list counts; // For each frame.
	bool has_lines;
};

struct resolver {
	struct profile *profile;
	struct shown_names names;
	// By the binary's own pointers, which saves hashing long names and paths for each place.
	struct kept_strings kept_names, kept_paths;
};

static void find_places(const struct profile *profile, struct binary_visit *visit)
{
	struct found_places *found = visit->result = NEW(struct found_places);
	found->has_lines = source_file_has_lines(visit->source);
	for (size_t i = 0; found->has_lines && i < visit->frame_count; i++) {
		const struct source_place *places;
		size_t count = source_file_places(
			visit->source, profile->frames.items[visit->frames[i]].offset, &places);
		for (size_t j = 0; j < count; j++)
			vec_push(&found->places, places[j]);
		vec_push(&found->counts, (uint32_t)count);
	}
}

// A function that is inlined here and called there has one name.
static const char *inlined_name(struct resolver *resolver, uint32_t file, const char *symbol)
{
	struct profile *profile = resolver->profile;
	const char **kept = &kept_strings_add(&resolver->kept_names, symbol, NULL)->value;
	if (!*kept) {
		struct name_in_file key = {
			profile->files.items[file].name,
			string_pool_keep(&profile->strings,
					 symbol && *symbol ? symbol : "[inlined]")};
		const char **shown = &shown_names_add(&resolver->names, key, NULL)->value;
		*kept = *shown = *shown ?: profile_demangle(profile, key.name, false);
	}
	return *kept;
}

static const char *keep_path(struct resolver *resolver, const char *path)
{
	if (!path)
		return NULL;
	const char **kept = &kept_strings_add(&resolver->kept_paths, path, NULL)->value;
	return *kept = *kept ?: string_pool_keep(&resolver->profile->strings, path);
}

static void keep_places(void *context, struct binary_visit *visit)
{
	struct resolver *resolver = context;
	struct profile *profile = resolver->profile;
	AUTO_FREE struct found_places *found = visit->result;
	profile->files.items[visit->file].has_lines = found->has_lines;
	const struct source_place *source = found->places.items;
	for (size_t i = 0; i < found->counts.len; i++) {
		uint32_t count = found->counts.items[i];
		if (!count)
			continue;
		struct profile_frame *frame = &profile->frames.items[visit->frames[i]];
		const struct place outer = profile->places.items[frame->first_place];
		frame->first_place = (uint32_t)profile->places.len;
		frame->place_count = count;
		for (; count; count--, source++) {
			struct place place = outer;
			place.path = keep_path(resolver, source->path);
			place.line = source->line;
			place.inlined = count > 1;
			if (place.inlined)
				place.name = inlined_name(resolver, visit->file, source->inlined);
			vec_push(&profile->places, place);
		}
	}
	kept_strings_clear(&resolver->kept_names);
	kept_strings_clear(&resolver->kept_paths);
	vec_free(&found->places);
	vec_free(&found->counts);
}

void profile_resolve_source(struct profile *profile)
{
	if (profile->resolved)
		return;
	profile->resolved = true;
	struct resolver resolver = {.profile = profile};
	vec_for(function, &profile->functions) {
		struct name_in_file key = {profile->files.items[function->file].name,
					   function->symbol};
		shown_names_add(&resolver.names, key, NULL)->value = function->name;
	}
	profile_visit_binaries(profile,
			       &(struct binary_visitor){NULL, find_places, keep_places, &resolver});
	shown_names_free(&resolver.names);
	kept_strings_free(&resolver.kept_names);
	kept_strings_free(&resolver.kept_paths);
}

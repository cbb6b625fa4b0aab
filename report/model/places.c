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
	struct namesake_table namesakes;
	// By the binary's own pointers, which saves hashing long names and paths for each place.
	struct kept_strings kept_names, kept_paths;
};

static void find_places(const struct profile *profile, struct binary_visit *visit)
{
	struct found_places *found = visit->result = NEW(struct found_places);
	found->has_lines = source_file_has_lines(visit->source);
	for (size_t i = 0; found->has_lines && i < visit->frames.len; i++) {
		const struct source_place *places;
		size_t count = source_file_places(
			visit->source, profile->frames.items[visit->frames.items[i]].offset,
			&places);
		for (size_t j = 0; j < count; j++)
			vec_push(&found->places, places[j]);
		vec_push(&found->counts, (uint32_t)count);
	}
}

static const char *keep_symbol(struct profile *profile, const char *symbol)
{
	return string_pool_keep(&profile->strings, symbol && *symbol ? symbol : "[inlined]");
}

// Fills kept_names. A function that is inlined here and called there has one name.
static void name_inlined(struct resolver *resolver, const char *file,
			 const struct found_places *found)
{
	struct profile *profile = resolver->profile;
	vec_for(place, &found->places)
		kept_strings_add(&resolver->kept_names, place->inlined, NULL);
	vec_for(kept, &resolver->kept_names) {
		const char *symbol = keep_symbol(profile, kept->key);
		kept->value = profile_demangle(profile, symbol, false);
		namesakes_add(&resolver->namesakes, profile,
			      (struct name_in_file){file, kept->value}, symbol);
	}
	vec_for(kept, &resolver->kept_names) {
		struct name_in_file key = {file, keep_symbol(profile, kept->key)};
		const char **shown = &shown_names_add(&resolver->names, key, NULL)->value;
		kept->value = *shown =
			*shown
				?: namesakes_tell_apart(&resolver->namesakes, profile,
							(struct name_in_file){file, kept->value},
							key.name);
	}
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
	name_inlined(resolver, profile->files.items[visit->file].name, found);
	const struct source_place *source = found->places.items;
	for (size_t i = 0; i < found->counts.len; i++) {
		uint32_t count = found->counts.items[i];
		if (!count)
			continue;
		struct profile_frame *frame = &profile->frames.items[visit->frames.items[i]];
		const struct place outer = profile->places.items[frame->first_place];
		frame->first_place = (uint32_t)profile->places.len;
		frame->place_count = count;
		for (; count; count--, source++) {
			struct place place = outer;
			place.path = keep_path(resolver, source->path);
			place.line = source->line;
			place.inlined = count > 1;
			if (place.inlined)
				place.name =
					kept_strings_find(&resolver->kept_names, source->inlined)
						->value;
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
		key.name = function->name;
		namesakes_add(&resolver.namesakes, profile, key, function->symbol);
	}
	profile_visit_binaries(profile,
			       &(struct binary_visitor){NULL, find_places, keep_places, &resolver});
	shown_names_free(&resolver.names);
	namesake_table_free(&resolver.namesakes);
	kept_strings_free(&resolver.kept_names);
	kept_strings_free(&resolver.kept_paths);
}

// Decides what each function and frame is called.
#include "report/model/loader.h"
#include "report/symbols/demangle.h"

#include <inttypes.h>

static bool is_unnamed(const struct profile *profile, uint32_t frame)
{
	return !*frame_function(profile, frame)->symbol;
}

static void find_missing_names(const struct profile *profile, struct binary_visit *visit)
{
	struct function_name *names = visit->result = mem_alloc(visit->frames.len, sizeof(*names));
	for (size_t i = 0; i < visit->frames.len; i++) {
		uint64_t offset = profile->frames.items[visit->frames.items[i]].offset;
		if (!source_file_function(visit->source, offset, &names[i], NULL))
			names[i].symbol = NULL;
	}
}

static void keep_missing_names(void *context, struct binary_visit *visit)
{
	struct loader *loader = context;
	AUTO_FREE struct function_name *names = visit->result;
	for (size_t i = 0; i < visit->frames.len; i++) {
		if (names[i].symbol)
			loader->profile->frames.items[visit->frames.items[i]].function =
				loader_add_function(loader, visit->file, names[i].start,
						    names[i].symbol);
	}
}

const char *profile_demangle(struct profile *profile, const char *symbol, bool with_parameters)
{
	AUTO_FREE char *name = profile->no_demangle ? NULL : demangle(symbol, with_parameters);
	return string_pool_keep(&profile->strings, name && *name ? name : symbol);
}

void namesakes_add(struct namesake_table *table, struct profile *profile, struct name_in_file key,
		   const char *symbol)
{
	if (key.name == symbol)
		return;
	struct namesakes *same = &namesake_table_add(table, key, NULL)->value;
	if (!same->symbol)
		same->symbol = symbol;
	else if (!same->differ && same->symbol != symbol)
		same->differ = profile_demangle(profile, same->symbol, true) !=
			       profile_demangle(profile, symbol, true);
}

const char *namesakes_tell_apart(struct namesake_table *table, struct profile *profile,
				 struct name_in_file key, const char *symbol)
{
	struct namesake_table_entry *same = namesake_table_find(table, key);
	return same && same->value.differ ? profile_demangle(profile, symbol, true) : key.name;
}

static void name_functions(struct profile *profile)
{
	CLEANUP(namesake_table_free) struct namesake_table table = {};
	vec_for(function, &profile->functions) {
		function->name = profile_demangle(profile, function->symbol, false);
		struct name_in_file key = {profile->files.items[function->file].name,
					   function->name};
		namesakes_add(&table, profile, key, function->symbol);
	}
	vec_for(function, &profile->functions) {
		struct name_in_file key = {profile->files.items[function->file].name,
					   function->name};
		function->name = namesakes_tell_apart(&table, profile, key, function->symbol);
	}
}

static const char *name_frame(struct profile *profile, uint32_t frame, struct buffer *scratch)
{
	const struct profile_file *file = frame_file(profile, frame);
	if (!is_unnamed(profile, frame))
		return frame_function(profile, frame)->name;
	if (file->kind == CODE_UNKNOWN || file->kind == CODE_OFF_CPU)
		return file->name;
	scratch->len = 0;
	buffer_printf(scratch, "%s+0x%" PRIx64, file->name, profile->frames.items[frame].offset);
	return string_pool_keep(&profile->strings, buffer_string(scratch));
}

void loader_name_frames(struct loader *loader)
{
	struct profile *profile = loader->profile;
	profile_visit_binaries(profile, &(struct binary_visitor){is_unnamed, find_missing_names,
								 keep_missing_names, loader});
	name_functions(profile);

	AUTO_BUFFER scratch = {};
	vec_reserve(&profile->places, profile->frames.len);
	for (uint32_t id = 0; id < profile->frames.len; id++) {
		profile->frames.items[id].first_place = id;
		profile->frames.items[id].place_count = 1;
		vec_push(&profile->places, (struct place){.name = name_frame(profile, id, &scratch),
							  .frame = id,
							  .passes = true});
	}
}

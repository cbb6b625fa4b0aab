#include "parse/pmu.h"

#include "base/file.h"
#include "base/text.h"
#include "parse/attr.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>

struct pmu_set *pmu_set_load(struct pmu_set *set)
{
	if (set->loaded)
		return set;
	set->loaded = true;
	AUTO_FREE char *devices = str_printf("%s/bus/event_source/devices", sysfs_root());
	AUTO_NAMES names = folder_names(devices, "", true);
	vec_for(name, &names) {
		struct pmu pmu = {.name = str_copy(*name),
				  .path = str_printf("%s/%s", devices, *name)};
		AUTO_FREE char *cpus = str_printf("%s/cpus", pmu.path);
		pmu.core = !strcmp(*name, "cpu") || !access(cpus, F_OK);
		set->core_count += pmu.core;
		vec_push(set, pmu);
	}
	return set;
}

void pmu_set_free(struct pmu_set *set)
{
	vec_for(pmu, set) {
		free(pmu->name);
		free(pmu->path);
		cpu_list_free(&pmu->cpus);
		vec_for(format, &pmu->formats) {
			free(format->name);
			free(format->bits);
		}
		vec_free(&pmu->formats);
		name_list_free(&pmu->aliases);
	}
	vec_free(set);
}

struct pmu *pmu_set_find(struct pmu_set *set, const char *name)
{
	pmu_set_load(set);
	vec_for(pmu, set) {
		if (!strcmp(pmu->name, name))
			return pmu;
	}
	return NULL;
}

struct pmu *pmu_set_find_type(struct pmu_set *set, uint32_t type)
{
	pmu_set_load(set);
	vec_for(pmu, set) {
		bool takes_raw = type == PERF_TYPE_RAW && pmu->core && set->core_count == 1;
		if (!failed(pmu_read(pmu)) && (pmu->type == type || takes_raw))
			return pmu;
	}
	return NULL;
}

static bool name_matches(const char *name, const char *word)
{
	if (!starts_with(name, word))
		return !fnmatch(word, name, 0);
	const char *instance = name + strlen(word);
	if (instance[0] == '_' && instance[1])
		instance++;
	return !instance[strspn(instance, "0123456789")];
}

bool pmu_matches(const struct pmu *pmu, const char *word)
{
	return name_matches(pmu->name, word) || (starts_with(pmu->name, "uncore_") &&
						 name_matches(pmu->name + strlen("uncore_"), word));
}

struct error *pmu_read(struct pmu *pmu)
{
	if (pmu->is_read)
		return NULL;
	AUTO_FREE char *text = file_text("%s/type", pmu->path);
	if (!text)
		return error_os(errno, "cannot read %s/type", pmu->path);
	uint64_t type;
	struct error *error = parse_number(text, 0, UINT32_MAX, &type);
	if (error)
		return error_prefix(error, "%s/type", pmu->path);
	pmu->type = (uint32_t)type;

	const char *file = pmu->core ? "cpus" : "cpumask";
	AUTO_FREE char *cpus = file_text("%s/%s", pmu->path, file);
	if (cpus && (error = cpu_list_parse(cpus, &pmu->cpus)))
		return error_prefix(error, "%s/%s", pmu->path, file);
	pmu->cpu_wide = cpus && !pmu->core;
	pmu->is_read = true;
	return NULL;
}

struct pmu_formats *pmu_formats(struct pmu *pmu)
{
	if (!pmu->formats_listed) {
		pmu->formats_listed = true;
		AUTO_NAMES names = folder_names(pmu->path, "format", false);
		vec_for(name, &names)
			vec_push(&pmu->formats, (struct pmu_format){.name = TAKE(*name)});
	}
	return &pmu->formats;
}

struct pmu_format *pmu_format_find(struct pmu *pmu, const char *name)
{
	struct pmu_formats *formats = pmu_formats(pmu);
	vec_for(format, formats) {
		if (!strcmp(format->name, name))
			return format;
	}
	return NULL;
}

struct error *pmu_format_read(const struct pmu *pmu, struct pmu_format *format)
{
	if (format->bits)
		return NULL;
	AUTO_FREE char *text = file_text("%s/format/%s", pmu->path, format->name);
	if (!text)
		return error_os(errno, "cannot read %s/format/%s", pmu->path, format->name);
	if (!format_parse(text, &format->mask))
		return error_hint(
			error_new("%s/format/%s holds '%.80s', not bits of an attribute field",
				  pmu->path, format->name, text),
			"set the bits with config=, config1= or config2=");
	format->bits = TAKE(text);
	return NULL;
}

static bool describes_alias(const char *file)
{
	return ends_with(file, ".scale") || ends_with(file, ".unit") ||
	       ends_with(file, ".per-pkg") || ends_with(file, ".snapshot");
}

const struct name_list *pmu_aliases(struct pmu *pmu)
{
	if (!pmu->aliases_listed) {
		pmu->aliases_listed = true;
		AUTO_NAMES names = folder_names(pmu->path, "events", false);
		vec_for(name, &names) {
			if (!describes_alias(*name))
				vec_push(&pmu->aliases, TAKE(*name));
		}
	}
	return &pmu->aliases;
}

const char *pmu_alias_find(struct pmu *pmu, const char *name)
{
	const struct name_list *aliases = pmu_aliases(pmu);
	const char *found = NULL;
	vec_for(alias, aliases) {
		if (!strcasecmp(*alias, name) && (!found || !strcmp(*alias, name)))
			found = *alias;
	}
	return found;
}

struct error *pmu_alias_describe(const struct pmu *pmu, const char *alias, struct event *event)
{
	event->unit = file_text("%s/events/%s.unit", pmu->path, alias);
	event->per_package = file_number(0, "%s/events/%s.per-pkg", pmu->path, alias);
	event->snapshot = file_number(0, "%s/events/%s.snapshot", pmu->path, alias);
	AUTO_FREE char *scale = file_text("%s/events/%s.scale", pmu->path, alias);
	if (!scale)
		return NULL;
	char *end;
	event->scale = strtod(scale, &end);
	if (*end || !isfinite(event->scale) || event->scale <= 0)
		return error_new("%s/events/%s.scale holds '%.80s', not a positive number",
				 pmu->path, alias, scale);
	return NULL;
}

#include "parse/vendor.h"

#include "base/buffer.h"

#include <ctype.h>
#include <dlfcn.h>
// It has its own copy of the kernel's header, so parse/event.h cannot be included here.
#include <perfmon/pfmlib_perf_event.h>

#define FUNCTIONS(X)          \
	X(pfm_initialize)     \
	X(pfm_strerror)       \
	X(pfm_find_event)     \
	X(pfm_get_event_next) \
	X(pfm_get_event_info) \
	X(pfm_get_event_attr_info) X(pfm_get_pmu_info) X(pfm_get_os_event_encoding)

struct libpfm {
#define DECLARE(name) __typeof__(name) *name;
	FUNCTIONS(DECLARE)
};

// NULL if it is missing. The library keeps global state, so it stays loaded.
static const struct libpfm *libpfm(void)
{
	static struct libpfm library;
	static bool tried, usable;
	if (!tried) {
		tried = true;
		void *handle = dlopen("libpfm.so.4", RTLD_LAZY);
#define LOAD(name) &&(library.name = (__typeof__(name) *)dlsym(handle, #name))
		usable = handle FUNCTIONS(LOAD) && library.pfm_initialize() == PFM_SUCCESS;
	}
	return usable ? &library : NULL;
}

bool vendor_names_available(void)
{
	return libpfm();
}

// libpfm4 also has the kernel's generic names, but with other rules for case and spelling.
static bool is_vendor_pmu(pfm_pmu_t pmu)
{
	return pmu != PFM_PMU_PERF_EVENT && pmu != PFM_PMU_PERF_EVENT_RAW;
}

// False for an attribute that is no unit mask.
static bool unit_mask(const pfm_event_info_t *event, int index, pfm_event_attr_info_t *ret)
{
	*ret = (pfm_event_attr_info_t){.size = sizeof(*ret)};
	return libpfm()->pfm_get_event_attr_info(event->idx, index, PFM_OS_NONE, ret) ==
		       PFM_SUCCESS &&
	       ret->type == PFM_ATTR_UMASK;
}

static struct error *refusal(const char *name, const pfm_event_info_t *event, const char *reason)
{
	struct error *error = error_new("cannot encode the vendor event '%s': %s", name, reason);
	AUTO_BUFFER masks = {};
	pfm_event_attr_info_t mask;
	for (int i = 0; i < event->nattrs; i++) {
		if (unit_mask(event, i, &mask))
			buffer_printf(&masks, " %s", mask.name);
	}
	if (!masks.len)
		return error_hint(error, "write %s alone", event->name);
	return error_hint(error, "write %s.MASK, with one of:%s", event->name,
			  buffer_string(&masks));
}

struct error *vendor_find(const char *name, bool *found, struct vendor_event *ret)
{
	const struct libpfm *pfm = libpfm();
	AUTO_FREE char *stem = str_copy_n(name, strcspn(name, ".:"));
	int index = pfm ? pfm->pfm_find_event(stem) : -1;
	pfm_event_info_t event = {.size = sizeof(event)};
	*found = index >= 0 && pfm->pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS &&
		 is_vendor_pmu(event.pmu);
	if (!*found)
		return NULL;
	struct perf_event_attr attr = {};
	pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof(argument)};
	int status = pfm->pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						    &argument);
	if (status != PFM_SUCCESS)
		return refusal(name, &event, pfm->pfm_strerror(status));
	if (attr.exclude_user || attr.exclude_kernel)
		return refusal(name, &event, "modifiers go last, after a colon");
	*ret = (struct vendor_event){attr.type, attr.config, attr.config1, attr.config2};
	return NULL;
}

static char *lower_case(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return text;
}

void vendor_for_each(void (*visit)(void *context, const char *pmu, const char *name,
				   const char *description),
		     void *context)
{
	const struct libpfm *pfm = libpfm();
	for (pfm_pmu_t id = PFM_PMU_NONE; pfm && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = {.size = sizeof(pmu)};
		if (!is_vendor_pmu(id) || pfm->pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS ||
		    !pmu.is_present || pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index >= 0;
		     index = pfm->pfm_get_event_next(index)) {
			pfm_event_info_t event = {.size = sizeof(event)};
			if (pfm->pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
				continue;
			bool has_masks = false;
			pfm_event_attr_info_t mask;
			for (int i = 0; i < event.nattrs; i++) {
				if (!unit_mask(&event, i, &mask))
					continue;
				has_masks = true;
				AUTO_FREE char *name = str_printf("%s.%s", event.name, mask.name);
				visit(context, pmu.name, lower_case(name), mask.desc);
			}
			AUTO_FREE char *name = str_copy(event.name);
			if (!has_masks)
				visit(context, pmu.name, lower_case(name), event.desc);
		}
	}
}

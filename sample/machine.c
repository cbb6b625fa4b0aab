#include "sample/machine.h"

#include "base/file.h"

#include <fcntl.h>

#define TYPICAL_GIGAHERTZ 2.5

// Reads only the first CPU's entry: the rest can take milliseconds on a large machine.
static char *cpu_detail(const char *label)
{
	char text[1024] = {};
	AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	char *line = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, label) : NULL;
	char *value = line ? strchr(line, ':') : NULL;
	if (!value)
		return str_copy("");
	value += strspn(value, ": ");
	return str_copy_n(value, strcspn(value, "\n"));
}

char *machine_cpu_model(void)
{
	return cpu_detail("\nmodel name");
}

double machine_gigahertz(void)
{
	static const struct {
		const char *file;
		double per_gigahertz;
	} sources[] = {{"cpufreq/base_frequency", 1e6},
		       {"acpi_cppc/nominal_freq", 1e3},
		       {"cpufreq/cpuinfo_max_freq", 1e6}};
	for (size_t i = 0; i < ARRAY_LEN(sources); i++) {
		int64_t speed = file_number(0, "%s/devices/system/cpu/cpu0/%s", sysfs_root(),
					    sources[i].file);
		if (speed > 0)
			return (double)speed / sources[i].per_gigahertz;
	}
	// Without frequency scaling, as in a virtual machine, this is the nominal speed.
	AUTO_FREE char *megahertz = cpu_detail("\ncpu MHz");
	double speed = strtod(megahertz, NULL) / 1e3;
	return speed > 0 ? speed : TYPICAL_GIGAHERTZ;
}

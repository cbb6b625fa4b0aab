// Hears of CPUs that come online. The kernel ends a whole CPU's counters when it goes offline, and
// a look at sysfs now and then would miss one that has left and returned.
#pragma once

// A descriptor for the caller to poll and close, or -1 if it cannot be had.
int hotplug_listen(void);

// The next CPU to have come online, or -1.
int hotplug_next(int fd);

#include "sample/target/hotplug.h"

#include "base/text.h"

#include <linux/netlink.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define KERNEL_GROUP 1
#define CAME_ONLINE "online@/devices/system/cpu/cpu"

int hotplug_listen(void)
{
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);
	struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP};
	if (fd < 0 || !bind(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	close(fd);
	return -1;
}

int hotplug_next(int fd)
{
	// The message's first string says it all, and the rest is dropped.
	char subject[64] = {};
	while (recv(fd, subject, sizeof(subject) - 1, 0) > 0) {
		if (starts_with(subject, CAME_ONLINE))
			return (int)strtol(subject + sizeof(CAME_ONLINE) - 1, NULL, 10);
	}
	return -1;
}

#include "sample/output.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

static void give_to_sudo_user(int fd)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");
	uint64_t uid, gid = (gid_t)-1;
	if (geteuid() || !user || failed(parse_number(user, 0, UINT32_MAX, &uid)))
		return;
	error_free(parse_number(group ? group : "", 0, UINT32_MAX, &gid));
	// Some file systems have no owners.
	(void)!fchown(fd, (uid_t)uid, (gid_t)gid);
}

static struct error *cannot_write(const char *path)
{
	return error_hint(error_os(errno, "cannot write %s", path),
			  "choose another place with -o FILE");
}

// Now, while a signal still ends the wait.
static struct error *await_room(int fd)
{
	poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
	return NULL;
}

struct error *output_open(struct output *output, const char *path)
{
	*output = (struct output){.fd = -1};
	if (!strcmp(path, "-")) {
		if (isatty(STDOUT_FILENO))
			return error_hint(error_new("-o - would write a trace to the terminal"),
					  "pipe it, as in: prec -o - -- ./app | prec report -i -");
		output->fd = STDOUT_FILENO;
		return await_room(output->fd);
	}
	// Someone else's link or FIFO, as may lie in /tmp, is moved aside like an old trace.
	struct stat status;
	bool trusted = !lstat(path, &status) && (status.st_uid == geteuid() || !status.st_uid);
	if (trusted && !stat(path, &status) && !S_ISREG(status.st_mode)) {
		output->path = str_copy(path);
		output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		return output->fd < 0 ? cannot_write(path) : await_room(output->fd);
	}
	if (!*path || (!lstat(path, &status) && S_ISDIR(status.st_mode))) {
		errno = *path ? EISDIR : ENOENT;
		return cannot_write(path);
	}
	output->path = (trusted && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL)
			       ?: str_copy(path);
	AUTO_FREE char *temporary = str_printf("%s.new-XXXXXX", output->path);
	output->fd = mkostemp(temporary, O_CLOEXEC);
	if (output->fd < 0)
		return cannot_write(path);
	output->temporary = TAKE(temporary);
	output->is_file = true;
	give_to_sudo_user(output->fd);
	return NULL;
}

struct error *output_commit(struct output *output)
{
	if (!output->temporary)
		return NULL;
	AUTO_FREE char *old = str_printf("%s.old", output->path);
	AUTO_FREE char *temporary = TAKE(output->temporary);
	// An empty file, as from mktemp, is not worth the last good trace.
	struct stat status;
	bool keep = !lstat(output->path, &status) && (status.st_size || !S_ISREG(status.st_mode));
	if ((!keep || !rename(output->path, old)) && !rename(temporary, output->path))
		return NULL;
	struct error *error = error_os(errno, "cannot replace %s, so the trace goes to %s",
				       output->path, temporary);
	free(output->path);
	output->path = TAKE(temporary);
	return error;
}

void output_free(struct output *output)
{
	if (output->temporary)
		unlink(output->temporary);
	if (output->path)
		close_guard(&output->fd);
	free(output->temporary);
	free(output->path);
}

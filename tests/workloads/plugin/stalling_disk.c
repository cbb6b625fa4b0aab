// For LD_PRELOAD. While a file named "stalled" exists, writes to regular files do not return. With
// -DONLY_NEW_FILES, those that are not empty are spared. With -DSLOW_READS, a read of more than a
// page takes 300 ms.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void await_disk(int fd)
{
	struct stat status;
	if (fd <= STDERR_FILENO || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    !status.st_nlink)
		return;
#ifdef ONLY_NEW_FILES
	if (status.st_size)
		return;
#endif
	while (!access("stalled", F_OK))
		usleep(10000);
}

#ifdef SLOW_READS
ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	struct stat status;
	if (nbytes > 4096 && !fstat(fd, &status) && status.st_nlink)
		usleep(300000);
	return syscall(SYS_pread64, fd, buf, nbytes, offset);
}
#endif

ssize_t write(int fd, const void *buf, size_t n)
{
	await_disk(fd);
	return syscall(SYS_write, fd, buf, n);
}

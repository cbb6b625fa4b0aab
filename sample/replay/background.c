#include "sample/replay/background.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>

#define PIPE_SIZE (1 << 20)

struct background_replay {
	struct replay_options options;
	int input, output;
	pthread_t thread;
};

static void *run(void *argument)
{
	struct background_replay *replay = argument;
	pthread_setname_np(pthread_self(), "prec-replay");
	sigset_t broken_pipe;
	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
	struct error *error = replay_perf_data(replay->input, replay->output, &replay->options,
					       &(struct replay_result){});
	close(replay->input);
	close(replay->output);
	return error;
}

struct error *background_replay_start(int *fd, const struct replay_options *options,
				      struct background_replay **ret)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return error_os(errno, "cannot read %s", options->name);
	fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
	AUTO_FREE struct background_replay *replay = NEW(struct background_replay);
	*replay = (struct background_replay){*options, *fd, .output = ends[1]};
	int errnum = pthread_create(&replay->thread, NULL, run, replay);
	if (errnum) {
		close(ends[0]);
		close(ends[1]);
		return error_os(errnum, "cannot start a thread to read %s", options->name);
	}
	*fd = ends[0];
	*ret = TAKE(replay);
	return NULL;
}

struct error *background_replay_finish(struct background_replay *replay)
{
	void *result;
	pthread_join(replay->thread, &result);
	free(replay);
	AUTO(error) *error = result;
	return error && error->errnum != EPIPE ? TAKE(error) : NULL;
}

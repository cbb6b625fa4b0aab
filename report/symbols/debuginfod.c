#include "report/symbols/debuginfod.h"

#include "base/text.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#define PATIENCE_NS (3 * NS_PER_S)
#define PROGRESS_EVERY_NS (2 * NS_PER_S)

typedef int progress_function(void *client, long done, long total);
typedef int find_function(void *client, const unsigned char *id, int size, char **path);

// Loaded on demand, since it brings libcurl and would slow every start.
static struct {
	void *(*begin)(void);
	void (*end)(void *client);
	void (*set_progress)(void *client, progress_function *progress);
	void (*set_data)(void *client, void *data);
	void *(*get_data)(void *client);
	find_function *find_debug_file, *find_binary;
	// Set once a server has kept us waiting, or the library is missing, so that a report with
	// many files pays for that once.
	atomic_bool given_up;
} library;

static void load_library(void)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
	if (!handle)
		return;
	library.end = dlsym(handle, "debuginfod_end");
	library.set_progress = dlsym(handle, "debuginfod_set_progressfn");
	library.set_data = dlsym(handle, "debuginfod_set_user_data");
	library.get_data = dlsym(handle, "debuginfod_get_user_data");
	library.find_debug_file = dlsym(handle, "debuginfod_find_debuginfo");
	library.find_binary = dlsym(handle, "debuginfod_find_executable");
	if (library.get_data) // The latest addition.
		library.begin = dlsym(handle, "debuginfod_begin");
}

struct download {
	const char *what;
	const struct notices *notices;
	long done;
	uint64_t advanced_ns, told_ns;
};

// Cancels by returning nonzero.
static int watch_progress(void *client, long done, long total)
{
	struct download *download = library.get_data(client);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	// Until the size is known, `done` may count turns of the library's loop.
	if (total > 0 && done != download->done) {
		download->done = done;
		download->advanced_ns = now_ns;
	}
	if (total > 0 && done < total && now_ns - download->told_ns > PROGRESS_EVERY_NS) {
		download->told_ns = now_ns;
		notice(download->notices, "downloading %s: %s of %s", download->what,
		       format_size((uint64_t)done).text, format_size((uint64_t)total).text);
	}
	if (now_ns - download->advanced_ns < PATIENCE_NS || getenv("DEBUGINFOD_TIMEOUT"))
		return 0;
	if (!atomic_exchange(&library.given_up, true))
		notice(download->notices,
		       "debuginfod sent nothing for %s, so it is not asked again; set DEBUGINFOD_TIMEOUT to wait longer",
		       format_duration(PATIENCE_NS).text);
	return 1;
}

struct elf_file *download_file(enum download_kind kind, const struct build_id *id,
			       const char *label, const struct notices *notices)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (!urls || !urls[strspn(urls, " ")] || !id->size || library.given_up)
		return NULL;
	static pthread_once_t loaded = PTHREAD_ONCE_INIT;
	pthread_once(&loaded, load_library);
	void *client = library.begin ? library.begin() : NULL;
	if (!client) {
		if (!atomic_exchange(&library.given_up, true))
			notice(notices,
			       "DEBUGINFOD_URLS is set, but libdebuginfod is missing; install libdebuginfod1");
		return NULL;
	}
	AUTO_BUFFER what = {};
	buffer_add_text(&what, kind == DOWNLOAD_BINARY ? "" : "debug information for ");
	text_add_printable(&what, label);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct download download = {buffer_string(&what), notices, 0, now_ns, now_ns};
	library.set_data(client, &download);
	library.set_progress(client, watch_progress);
	find_function *find =
		kind == DOWNLOAD_BINARY ? library.find_binary : library.find_debug_file;
	AUTO(elf_file) *file = elf_file_adopt(find(client, id->bytes, id->size, NULL));
	library.end(client);
	if (!file || !build_id_equal(&file->image->build_id, id))
		return NULL;
	if (download.done)
		notice(notices, "downloaded %s (%s)", download.what, format_size(file->size).text);
	return TAKE(file);
}

#include "tests/symbols/lookup.h"

#include "base/file.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

// A stand-in on 127.0.0.1 that serves the scratch folder's `debuginfo` and `executable` for any
// build id.
static struct {
	int socket;
	pthread_t thread;
	bool answers, dawdles;
	atomic_int requests;
} server;

static void answer(int client)
{
	char request[4096] = "";
	if (read(client, request, sizeof(request) - 1) <= 0)
		return;
	server.requests++;
	AUTO_BUFFER body = {};
	const char *path = strstr(request, "/debuginfo ") ? "debuginfo" : "executable";
	bool found = !failed(file_read(path, 1 << 24, &body));
	dprintf(client, "HTTP/1.0 %s\r\nContent-Length: %zu\r\n\r\n",
		found ? "200 OK" : "404 Not Found", body.len);
	size_t pieces = server.dawdles ? 20 : 1;
	for (size_t at = 0, size = body.len / pieces + 1; at < body.len; at += size) {
		usleep(at ? 150000 : 0);
		send(client, body.items + at, MIN(size, body.len - at), MSG_NOSIGNAL);
	}
}

static void *serve(void *unused)
{
	for (int client; (client = accept(server.socket, NULL, NULL)) >= 0; close(client))
		answer(client);
	return unused;
}

static void start_server(bool answers)
{
	if (!dlopen("libdebuginfod.so.1", RTLD_NOW))
		cr_skip_test("libdebuginfod is missing");
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	server.socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	cr_assert(!bind(server.socket, (struct sockaddr *)&address, size) &&
		  !listen(server.socket, 8) &&
		  !getsockname(server.socket, (struct sockaddr *)&address, &size));
	setenv("DEBUGINFOD_URLS",
	       until_test_end(str_printf("http://127.0.0.1:%d", ntohs(address.sin_port))), true);
	setenv("no_proxy", "*", true);
	unsetenv("DEBUGINFOD_TIMEOUT");
	unsetenv("DEBUGINFOD_CACHE_PATH");
	server.answers = answers && !pthread_create(&server.thread, NULL, serve, NULL);
}

static void stop_server(void)
{
	if (server.answers) {
		shutdown(server.socket, SHUT_RDWR);
		pthread_join(server.thread, NULL);
	}
	lookup_leave();
}

TestSuite(debuginfod, .init = scratch_enter, .fini = stop_server, .timeout = 300);

Test(debuginfod, serves_reports_and_never_the_recorder)
{
	uint64_t hidden = lookup_build_split("");
	start_server(true);
	shell_ok("mv app.debug debuginfo");
	assert_name(lookup_code("app"), hidden, "");
	struct source_file *file = lookup_source("app", lookup_identity("app"), NULL);
	cr_assert_str_eq(lookup_source_name(file, lookup_offset("full", "exported")), "exported");
	cr_assert_eq(server.requests, 0);
	cr_assert_str_eq(lookup_source_name(file, hidden), "hidden");
	cr_assert(source_file_has_lines(file));
	cr_assert_eq(server.requests, 1);
}

Test(debuginfod, supplies_a_binary_that_is_gone)
{
	uint64_t hidden = lookup_build_split("");
	start_server(true);
	struct file_identity ran = lookup_identity("app");
	shell_ok("mv app.debug debuginfo && mv app executable");
	cr_assert_str_eq(lookup_source_name(lookup_source("app", ran, NULL), hidden), "hidden");
}

Test(debuginfod, is_not_believed_about_the_build_id)
{
	lookup_build_split("-DEXTRA=1");
	shell_ok("mv app.debug debuginfo");
	uint64_t hidden = lookup_build_split("");
	start_server(true);
	struct source_file *file = lookup_source("app", lookup_identity("app"), NULL);
	cr_assert_str_empty(lookup_source_name(file, hidden));
	cr_assert(!source_file_has_lines(file));
	cr_assert_eq(server.requests, 1);
}

static void keep_notice(void *lines, const char *line)
{
	buffer_printf(lines, "%s\n", line);
}

Test(debuginfod, tells_of_a_slow_download)
{
	lookup_build_split("");
	server.dawdles = true;
	start_server(true);
	shell_ok("mv app.debug debuginfo");
	AUTO_BUFFER lines = {};
	struct source_search search = {.notices = &(struct notices){keep_notice, &lines}};
	cr_assert(source_file_has_lines(lookup_source("app", lookup_identity("app"), &search)));
	assert_contains(buffer_string(&lines), "downloading debug information for ");
	assert_contains(buffer_string(&lines), "downloaded debug information for ");
}

static int count_waiting_clients(void)
{
	int count = 0;
	for (; poll(&(struct pollfd){server.socket, .events = POLLIN}, 1, 0) > 0; count++)
		close(accept(server.socket, NULL, NULL));
	return count;
}

Test(debuginfod, is_given_up_once_it_stays_silent)
{
	lookup_build_split("");
	start_server(false);
	AUTO_BUFFER lines = {};
	struct source_search search = {.notices = &(struct notices){keep_notice, &lines}};
	for (int i = 0; i < 2; i++) {
		cr_assert(!source_file_has_lines(
			lookup_source("app", lookup_identity("app"), &search)));
		cr_assert_eq(count_waiting_clients() > 0, i == 0);
	}
	cr_assert(starts_with(buffer_string(&lines), "debuginfod sent nothing"));
	cr_assert_eq(strchr(lines.items, '\n'), &vec_last(&lines));
}

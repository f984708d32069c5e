#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/child.h"
#include "common/hosts.h"
#include "common/json.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/text.h"
#include "toolbox/network.h"

#define PROXY_PORT 9380
#define BACKLOG 1024
#define RETRY_MS 50
#define NOTICES_MAX 8
#define NOTICE_BYTES 1024
#define OWN_HOSTS "localhost,127.0.0.1,::1,[::1],0.0.0.0"

static struct door {
	struct event *knocked;
	int port; /* that it forwards; 0 for the proxy's own door */
} doors[1 + HOST_PORTS_MAX];
static size_t ndoors;

static int proxy_port;
static struct timer *retry;
static struct control *proxy;
static json_t *notices; /* by place */

static void
note(const struct control_message *m)
{
	const char *place = control_get(m, "place");
	const char *text = control_get(m, "text");

	json_object_del(notices, place);
	if (*text != '\0' && json_object_size(notices) < NOTICES_MAX)
		json_object_set_new(notices, place,
		    json_clean_string(
			text, text_fit(text, strlen(text), NOTICE_BYTES)));
}

static void
on_message(struct control_message *m, void *arg)
{
	if (m != NULL) {
		note(m);
		return;
	}
	control_free(&proxy);
	timer_start(retry, RETRY_MS);
}

static void
await_client(void *arg)
{
	for (size_t i = 0; i < ndoors; i++)
		event_add(doors[i].knocked, NULL);
}

/* The supervisor says whose the line is, as it passes the other end on. */
static void
lend(evutil_socket_t fd, short what, void *arg)
{
	struct control_message *m;
	int pair[2];

	for (size_t i = 0; i < ndoors; i++)
		event_del(doors[i].knocked);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0) {
		timer_start(retry, RETRY_MS);
		return;
	}
	proxy = control_open(pair[0], on_message, NULL);
	for (size_t i = 0; i < ndoors; i++) {
		m = control_message("listener");
		control_put_number(m, "port", doors[i].port);
		m->fd = dup(event_get_fd(doors[i].knocked));
		control_send_take(proxy, m);
	}
	m = control_message("network");
	m->fd = pair[1];
	child_send_take(m);
}

/* Gives the port that it listens on, or -1. */
static int
open_door(int port, bool forwards)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons((uint16_t)port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	socklen_t size = sizeof(address);
	fd_auto fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int on = 1;

	if (fd < 0 ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0 ||
	    bind(fd, (struct sockaddr *)&address, size) < 0 ||
	    listen(fd, BACKLOG) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0)
		return -1;
	/* A default such as BBR paces by timers, which only slows a loopback.
	 */
	setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));

	struct door *d = &doors[ndoors++];
	d->knocked = event_new(loop, fd_steal(&fd), EV_READ, lend, NULL);
	d->port = forwards ? port : 0;
	event_add(d->knocked, NULL);
	return ntohs(address.sin_port);
}

/* Without a sandbox the two loopbacks are one. */
void
network_forward(int port)
{
	for (size_t i = 0; i < ndoors; i++)
		if (doors[i].port == port)
			return;
	if (settings.sandbox && ndoors < nitems(doors) &&
	    open_door(port, true) < 0)
		log_info("cannot forward port %d: %m", port);
}

bool
network_leads_out(int port)
{
	for (size_t i = 0; i < ndoors; i++)
		if (doors[i].port == port)
			return true;
	return port == proxy_port;
}

void
network_open(void)
{
	proxy_port = open_door(settings.sandbox ? PROXY_PORT : 0, false);
	if (proxy_port < 0)
		fatal("cannot listen for the tools' proxy: %m");

	char_auto *url = xasprintf("http://127.0.0.1:%d", proxy_port);

	/* Programs differ in which case they read. */
	setenv("http_proxy", url, 1);
	setenv("https_proxy", url, 1);
	setenv("HTTP_PROXY", url, 1);
	setenv("HTTPS_PROXY", url, 1);
	setenv("no_proxy", OWN_HOSTS, 1);
	setenv("NO_PROXY", OWN_HOSTS, 1);
	setenv("NODE_USE_ENV_PROXY", "1", 1);

	notices = json_object();
	retry = timer_new(await_client, NULL);
}

char *
network_direct_url(const char *url)
{
	if (!text_matches(url, "^http://[^/.]+" SERVICE_DOMAIN "(/|$)"))
		return xstrdup(url);
	return xasprintf(
	    "http://127.0.0.1:%d/%s", proxy_port, url + strlen("http://"));
}

char *
network_annotate_take(char *text)
{
	struct control_message *m;
	const char *place;
	json_t *notice;

	/* The proxy tells us before it answers, so nothing is on its way. */
	while (proxy != NULL && (m = control_receive(control_fd(proxy)))) {
		note(m);
		control_message_free(m);
	}
	if (json_object_size(notices) == 0)
		return text;

	buffer_auto *out = evbuffer_new();
	buffer_add_string(out, text);
	json_object_foreach (notices, place, notice)
		if (strstr(text, json_string_value(notice)) == NULL)
			evbuffer_add_printf(
			    out, "\n[%s]", json_string_value(notice));
	json_object_clear(notices);
	free(text);
	return buffer_string(out);
}

/*
 * libcurl resolves, and asks us for a socket to each address that it tries, so
 * the address that is judged is the one that is dialled.
 *
 * The operator's proxy resolves for itself. A survey goes first then: a direct
 * dial that is given no socket, to learn what the name means here. A name that
 * means nothing here is left to that proxy.
 */
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/loop.h"
#include "egressd/keyless/bridge.h"
#include "egressd/keyless/dial.h"
#include "egressd/multi.h"
#include "egressd/secret.h"

#define SURVEY_MS 2000L

struct dial {
	struct endpoint to;
	bool tunnel, secure;
	json_t *rules; /* NULL for no limit */
	struct proxy proxy;
	const struct dial_handlers *handlers;
	void *arg;

	CURL *easy;
	char reason[CURL_ERROR_SIZE];
	bool surveying, admitted;
	struct endpoint
	    forbidden; /* the first such address, if it has a port */
	struct timer *unstarted;

	int fd;
	struct bridge *bridge;
};

static curl_socket_t
open_socket(void *arg, curlsocktype purpose, struct curl_sockaddr *s)
{
	struct dial *d = arg;
	struct in6_addr address = address_of_socket(&s->addr);

	if (!host_rules_admit(d->rules, &address, d->to.port)) {
		if (d->forbidden.port == 0)
			d->forbidden = endpoint_at(&address, d->to.port);
		return CURL_SOCKET_BAD;
	}
	if (d->surveying)
		return CURL_SOCKET_BAD;
	d->admitted = true;
	return socket(s->family, s->socktype | SOCK_CLOEXEC, s->protocol);
}

static bool
has_scheme(const struct proxy *p, const char *start)
{
	return p->address != NULL && strstr(p->address, "://") != NULL &&
	    strncmp(p->address, start, strlen(start)) == 0;
}

static char *
login_field(const char *encoded)
{
	char *decoded = curl_easy_unescape(NULL, encoded, 0, NULL);
	secret_auto *login = xasprintf(
	    "%s%s", decoded, strchr(encoded, ':') ? "" : ":");
	size_t size = sodium_base64_encoded_len(
	    strlen(login), sodium_base64_VARIANT_ORIGINAL);
	secret_auto *text = xmalloc(size);

	curl_free(decoded);
	sodium_bin2base64(text, size, (unsigned char *)login, strlen(login),
	    sodium_base64_VARIANT_ORIGINAL);
	return xasprintf("Proxy-Authorization: Basic %s\r\n", text);
}

/* Only TLS needs libcurl from here on. */
static void
hand_over(struct dial *d)
{
	bool relayed = d->proxy.address != NULL && !d->tunnel &&
	    !has_scheme(&d->proxy, "socks");
	curl_socket_t fd = CURL_SOCKET_BAD;

	curl_easy_getinfo(d->easy, CURLINFO_ACTIVESOCKET, &fd);
	if (d->secure || has_scheme(&d->proxy, "https:"))
		d->bridge = bridge_open(d->easy, fd, &d->fd);
	else {
		d->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		multi_easy_free(&d->easy);
	}
	if (d->fd < 0) {
		d->handlers->failed("the connection was lost at once", d->arg);
		return;
	}

	secret_auto *login = relayed && d->proxy.login != NULL ?
	    login_field(d->proxy.login) :
	    xstrdup("");
	d->handlers->connected(d->fd, relayed ? login : NULL, d->arg);
}

static void attempt(struct dial *);

static void
conclude(struct dial *d, CURLcode result)
{
	error_auto err = { 0 };

	if (result == CURLE_OK)
		hand_over(d);
	else if (d->forbidden.port != 0 && !d->admitted)
		d->handlers->forbidden(&d->forbidden, d->arg);
	else if (d->surveying) {
		d->surveying = false;
		attempt(d);
	} else {
		multi_explain(d->easy, result, d->reason, &d->proxy, &err);
		d->handlers->failed(err.msg, d->arg);
	}
}

static void
collect(void)
{
	CURLcode result;

	for (struct dial *d; (d = multi_next_finished(&result)) != NULL;)
		conclude(d, result);
}

static void
on_unstarted(void *arg)
{
	conclude(arg, CURLE_FAILED_INIT);
}

static void
attempt(struct dial *d)
{
	char_auto *url = xasprintf("%s://%s:%d/", d->secure ? "https" : "http",
	    d->to.host, d->to.port);
	bool direct = d->surveying || d->proxy.address == NULL;

	multi_easy_free(&d->easy);
	d->easy = multi_easy_new(
	    direct ? &(struct proxy){ 0 } : &d->proxy, collect, d);
	curl_easy_setopt(d->easy, CURLOPT_URL, url);
	curl_easy_setopt(d->easy, CURLOPT_CONNECT_ONLY, 1L);
	curl_easy_setopt(d->easy, CURLOPT_FRESH_CONNECT, 1L);
	curl_easy_setopt(d->easy, CURLOPT_HTTPPROXYTUNNEL, (long)d->tunnel);
	curl_easy_setopt(d->easy, CURLOPT_ERRORBUFFER, d->reason);
	if (direct && d->rules != NULL) {
		curl_easy_setopt(
		    d->easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
		curl_easy_setopt(d->easy, CURLOPT_OPENSOCKETDATA, d);
	}
	if (d->surveying)
		curl_easy_setopt(d->easy, CURLOPT_CONNECTTIMEOUT_MS, SURVEY_MS);
	if (!multi_add(d->easy))
		timer_start(d->unstarted, 0);
}

static struct dial *
dial_new(const struct endpoint *to, bool tunnel, json_t *rules,
    const struct dial_handlers *handlers, void *arg)
{
	char_auto *url = xasprintf(
	    "%s://%s:%d/", tunnel ? "https" : "http", to->host, to->port);
	struct dial *d = xmalloc(sizeof(*d));

	*d = (struct dial){
		.to = *to,
		.tunnel = tunnel,
		.rules = json_incref(rules),
		.proxy = proxy_choose(&settings, url),
		.handlers = handlers,
		.arg = arg,
		.unstarted = timer_new(on_unstarted, d),
		.fd = -1,
	};
	return d;
}

struct dial *
dial_start(const struct endpoint *to, bool tunnel, json_t *rules,
    const struct dial_handlers *handlers, void *arg)
{
	json_auto_t *none = json_array();
	struct dial *d = dial_new(to, tunnel, rules ?: none, handlers, arg);

	d->surveying = d->proxy.address != NULL;
	attempt(d);
	return d;
}

struct dial *
dial_chosen(const struct endpoint *to, bool secure,
    const struct dial_handlers *handlers, void *arg)
{
	struct dial *d = dial_new(to, true, NULL, handlers, arg);

	d->secure = secure;
	attempt(d);
	return d;
}

void
dial_free(struct dial **dp)
{
	struct dial *d = *dp;

	if (d == NULL)
		return;
	*dp = NULL;
	bridge_free(&d->bridge);
	multi_easy_free(&d->easy);
	fd_closep(&d->fd);
	timer_free(&d->unstarted);
	proxy_clear(&d->proxy);
	json_decref(d->rules);
	free(d);
}

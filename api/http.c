#include <stdlib.h>
#include <string.h>

#include "api/actions.h"
#include "api/admission.h"
#include "api/gate.h"
#include "api/http.h"
#include "api/strangers.h"
#include "common/alloc.h"
#include "common/child.h"
#include "common/listener.h"
#include "common/loop.h"
#include "common/previews.h"
#include "common/text.h"

#define HEADERS_MAX 32768
#define IDLE_SECONDS 60

/* A client that has just connected, or just been answered, gets a moment. */
#define CHECK_MS 10
#define QUIET_TO_DRAIN 25
#define QUIET_TO_STOP 2
#define CHECKS_TO_STOP 100

/* Up to here a body is read, so that its refusal can be in JSON. */
#define BODY_READ_MAX (8 * HTTP_BODY_MAX)

#define LARGE_BODY_MAX (24 * HTTP_BODY_MAX)

static struct evhttp *http;
static exchange_fn *handler;
static bool (*diversion)(struct exchange *);
static struct {
	struct timer *check; /* set once we are leaving */
	bool (*busy)(void);
	int quiet, needed, left; /* counts of checks; left is 0 for no limit */
} leaving;

struct exchange *
http_begin(struct evhttp_request *req)
{
	struct exchange *x = exchange_new(req);

	exchange_set_header(x, "X-Content-Type-Options", "nosniff");
	leaving.quiet = 0;
	if (leaving.check != NULL)
		exchange_set_header(x, "Connection", "close");
	return x;
}

static void
on_request(struct evhttp_request *req, void *arg)
{
	struct exchange *x = http_begin(req);
	error_auto err = { 0 };

	if (exchange_header(x, PREVIEW_MARK) != NULL) {
		fail(&err, ERR_DENIED,
		    "a preview cannot lead to Muster's own ports");
		exchange_fail(x, 403, &err);
		return;
	}
	if (diversion != NULL && diversion(x))
		return;
	if (gate_check(&settings, exchange_header(x, "Host"),
		exchange_header(x, "Origin"), &err) < 0) {
		stranger_misdirected(x);
		exchange_fail(x, 403, &err);
	} else
		handler(x);
}

struct evhttp *
http_server_new(size_t body_max)
{
	struct evhttp *server = evhttp_new(loop);

	evhttp_set_allowed_methods(server,
	    EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST |
		EVHTTP_REQ_PUT | EVHTTP_REQ_PATCH | EVHTTP_REQ_DELETE |
		EVHTTP_REQ_OPTIONS);
	evhttp_set_max_headers_size(server, HEADERS_MAX);
	evhttp_set_max_body_size(server, (ev_ssize_t)body_max);
	evhttp_set_flags(server, EVHTTP_SERVER_LINGERING_CLOSE);
	evhttp_set_timeout(server, IDLE_SECONDS);
	evhttp_set_default_content_type(server, "application/json");
	return server;
}

void
http_serve(exchange_fn *handle)
{
	handler = handle;
	http = http_server_new(BODY_READ_MAX);
	evhttp_set_gencb(http, on_request, NULL);
	evhttp_bind_listener(http, listener_inherit(NULL));
}

void
http_divert(bool (*first)(struct exchange *))
{
	diversion = first;
}

void
http_read_large_bodies(void)
{
	evhttp_set_max_body_size(http, LARGE_BODY_MAX + BODY_READ_MAX);
}

static void
check_leaving(void *arg)
{
	if (leaving.busy() || exchanges_remain())
		leaving.quiet = 0;
	if (++leaving.quiet >= leaving.needed ||
	    (leaving.left > 0 && --leaving.left == 0))
		child_stop();
	timer_start(leaving.check, CHECK_MS);
}

void
http_leave(const struct control_message *m, bool (*busy)(void))
{
	bool stop = strcmp(m->bytes, "stop") == 0;

	listener_stop();
	if (leaving.check == NULL)
		leaving.check = timer_new(check_leaving, NULL);
	leaving.busy = busy;
	leaving.needed = stop ? QUIET_TO_STOP : QUIET_TO_DRAIN;
	if (stop && leaving.left == 0)
		leaving.left = CHECKS_TO_STOP;
	timer_start(leaving.check, CHECK_MS);
}

const char *
http_path(const struct exchange *x)
{
	const char *path = evhttp_uri_get_path(
	    evhttp_request_get_evhttp_uri(x->req));

	return path != NULL ? path : "";
}

/* Sets args, unless it is NULL, to copies of the parts that match a star. */
static bool
path_matches(const char *pattern, const char *path, char **args)
{
	for (; *pattern != '\0'; pattern++) {
		size_t n = *pattern == '*' ? strcspn(path, "/") :
					     *pattern == *path;

		if (n == 0)
			return false;
		if (*pattern == '*' && args != NULL)
			*args++ = xstrndup(path, n);
		path += n;
	}
	return *path == '\0';
}

static const struct route *
find_route(const struct route *const *tables, enum evhttp_cmd_type method,
    const char *path)
{
	for (; *tables != NULL; tables++)
		for (const struct route *r = *tables; r->path != NULL; r++)
			if (r->method == method &&
			    path_matches(r->path, path, NULL))
				return r;
	return NULL;
}

static int
decode_args(struct exchange *x, struct error *err)
{
	for (size_t i = 0; i < EXCHANGE_ARGS && x->args[i] != NULL; i++) {
		char_auto *encoded = x->args[i];
		size_t size;

		x->args[i] = evhttp_uridecode(encoded, 0, &size);
		if (size != strlen(x->args[i]) || !text_valid(x->args[i], size))
			return fail(
			    err, ERR_INVALID, "the path is not UTF-8 text");
	}
	return 0;
}

static int
parse_body(struct exchange *x, unsigned flags, struct error *err)
{
	struct part body = part_of_buffer(
	    evhttp_request_get_input_buffer(x->req));

	if (!(flags & ROUTE_BODY) &&
	    !((flags & ROUTE_MAYBE_BODY) && body.size > 0))
		return 0;
	if ((x->body = json_parse(body.data, body.size, err)) == NULL)
		return -1;
	if (!json_is_object(x->body))
		return fail(err, ERR_INVALID, "the body must be a JSON object");
	return 0;
}

/* The status to refuse with; 0 to go on. */
static int
admit(struct exchange *x, const struct route *r, const char *path,
    struct error *err)
{
	x->plain_errors = r->flags &
	    (ROUTE_PLAIN_ERRORS | (x->admin ? ROUTE_PLAIN_FOR_ADMIN : 0));

	size_t limit = r->flags & ROUTE_LARGE ? LARGE_BODY_MAX : HTTP_BODY_MAX;
	if (evbuffer_get_length(evhttp_request_get_input_buffer(x->req)) >
	    limit) {
		fail(err, ERR_INVALID, "the body is over the limit of %zu MiB",
		    limit >> 20);
		return 413;
	}
	path_matches(r->path, path, x->args);
	if (decode_args(x, err) < 0 || parse_body(x, r->flags, err) < 0)
		return 400;
	return 0;
}

static void
refuse_token(struct exchange *x)
{
	error_auto err = { 0 };

	fail(&err, ERR_DENIED, "the %s token is missing or wrong",
	    x->admin ? "admin" : "chat");
	exchange_set_header(x, "WWW-Authenticate", "Bearer");
	exchange_fail(x, 401, &err);
}

void
http_run(struct exchange *x)
{
	error_auto err = { 0 };

	if (x->route == NULL) {
		fail(&err, ERR_NOT_FOUND,
		    "no such route; muster-api(7) lists them");
		exchange_fail(x, 404, &err);
		return;
	}

	int refusal = admit(x, x->route, x->path, &err);
	if (refusal != 0) {
		exchange_fail(x, refusal, &err);
		return;
	}
	action_record(x, x->route, x->path);
	x->route->run(x);
}

static void
token_checked(struct exchange *x)
{
	if (x->bearer != BEARER_NONE)
		http_run(x);
	else
		stranger_refuse(x, x->admin ? BEARER_ADMIN : BEARER_CHAT,
		    exchange_header(x, "Authorization") != NULL, refuse_token);
}

bool
http_match(
    struct exchange *x, const struct route *const *tables, const char *path)
{
	x->route = find_route(tables, evhttp_request_get_command(x->req), path);
	x->path = path;
	return x->route != NULL;
}

void
http_route(struct exchange *x, const struct route *const *tables,
    const char *path, enum bearer wanted)
{
	if (http_match(x, tables, path) && (x->route->flags & ROUTE_OPEN))
		http_run(x);
	else
		admission_by_token(x, exchange_header(x, "Authorization"),
		    wanted, token_checked);
}

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/hosts.h"
#include "common/journal.h"
#include "common/json.h"
#include "common/log.h"
#include "egressd/gateway.h"
#include "egressd/meter.h"
#include "egressd/route.h"
#include "egressd/secret.h"
#include "egressd/transfer.h"
#include "egressd/visitor.h"

#define VISITS_MAX 1024
#define VISITS_PER_CONVERSATION 64

/* Of the model calls that are held whole: a conversation's, and everyone's. */
#define BODIES_PER_CONVERSATION (2 * METER_BODY_MAX)
#define BODIES_MAX (16 * METER_BODY_MAX)

#define JSON_TEXT "Content-Type: application/json\r\n"
#define PLAIN_TEXT "Content-Type: text/plain; charset=utf-8\r\n"

struct visit {
	LIST_ENTRY(visit) entry;
	int64_t conversation;
	struct visitor *visitor;
	const struct visitor_head *head;
	struct route route;

	/* At most one of these is at work. */
	struct call *lookup;
	struct transfer *transfer;

	int status;	       /* the service's, or 0 */
	struct evbuffer *held; /* until it is known not to echo a key */

	/* Of a model call, which is read whole before it is reserved. */
	struct evbuffer *body;
	bool gathering;
	int64_t attempt; /* the reservation's number, or 0 */
	struct meter *meter;
};

static struct store *store;
static LIST_HEAD(, visit) visits;
static void (*when_gone)(void);

void
gateway_init(struct store *opened)
{
	store = opened;
}

static bool
is_refused(const struct visit *v)
{
	return v->status >= 300;
}

static void
stop(struct visit *v)
{
	bool billed = v->transfer != NULL && transfer_was_sent(v->transfer) &&
	    !is_refused(v);
	json_auto_t *ending = v->meter != NULL ? meter_finish(&v->meter) :
						 json_object();

	if (v->attempt != 0) {
		json_object_update_new(ending,
		    json_pack("{s:I,s:b}", "attempt", (json_int_t)v->attempt,
			"unbilled", !billed));
		journal_tell_take("call.settle", json_incref(ending), NULL, 0);
	}
	v->attempt = 0;
	v->gathering = false;
	call_free(&v->lookup);
	transfer_free(&v->transfer);
	buffer_freep(&v->body);
}

static void
visit_free(void *arg)
{
	struct visit *v = arg;

	LIST_REMOVE(v, entry);
	stop(v);
	visitor_free(&v->visitor);
	route_clear(&v->route);
	evbuffer_free(v->held);
	free(v);
	if (when_gone != NULL && LIST_EMPTY(&visits))
		when_gone();
}

/* The visit lasts until its client has taken the reply. */
static void
finish(struct visit *v, bool whole)
{
	stop(v);
	visitor_end(v->visitor, whole);
}

static int
status_of(enum errcode code)
{
	switch (code) {
	case ERR_INVALID:
		return 400;
	case ERR_CAPPED: /* engines would retry a 429 */
		return 402;
	case ERR_DENIED:
		return 403;
	case ERR_NOT_FOUND:
		return 404;
	default:
		return 502;
	}
}

/* An engine shows the message of an error that is written as its provider's. */
static void
send_refusal(struct visit *v, int status, const char *why)
{
	bool as_provider = json_object_get(v->route.plan, "provider") != NULL;
	char_auto *message = xasprintf("muster: %s", why);

	route_blank(&v->route, message, strlen(message));

	json_auto_t *error = json_pack("{s:s,s:{s:s,s:i,s:o}}", "type", "error",
	    "error", "type", "muster_error", "code", status, "message",
	    json_clean_string(message, strlen(message)));
	char_auto *text = as_provider ? json_text(error) :
					xasprintf("%s\n", message);
	visitor_reply(v->visitor, status, as_provider ? JSON_TEXT : PLAIN_TEXT);
	visitor_write(v->visitor, text, strlen(text));
}

static void
refuse(const struct error *err, void *arg)
{
	struct visit *v = arg;
	bool begun = visitor_has_reply(v->visitor);

	log_debug("service request failed conversation=%lld code=%s",
	    (long long)v->conversation, errcode_name(err->code));
	if (!begun)
		send_refusal(v, status_of(err->code), err->msg);
	finish(v, !begun);
}

static void
redirect(struct visit *v, int status, const char *url)
{
	char_auto *header = xasprintf("Location: %s\r\n", url);

	route_blank(&v->route, header, strlen(header));
	visitor_reply(v->visitor, status, header);
	finish(v, true);
}

static void
pass_head(struct visit *v)
{
	buffer_auto *lines = evbuffer_new();
	struct transfer_header h = { 0 };

	while (transfer_next_header(v->transfer, &h)) {
		char_auto *line = xasprintf("%s: %s", h.name, h.value);
		char_auto *screened = xstrdup(line);

		route_blank(&v->route, screened, strlen(screened));
		if (route_shows_header(h.name) && strcmp(line, screened) == 0)
			evbuffer_add_printf(lines, "%s\r\n", line);
	}

	char_auto *headers = buffer_string(lines);
	visitor_reply(v->visitor, v->status, headers);
}

static char *
held_bytes(struct visit *v)
{
	return (char *)buffer_bytes(v->held);
}

static void
release(struct visit *v, size_t size)
{
	visitor_write(v->visitor, held_bytes(v), size);
	evbuffer_drain(v->held, size);
}

static void
pass_redirect(struct visit *v, const char *location)
{
	error_auto err = { 0 };
	char_auto *url = route_redirect(&v->route, location, &err);

	if (url != NULL)
		redirect(v, v->status, url);
	else
		refuse(&err, v);
}

/* Under status 401 the client would ask for a password, which nobody types. */
static void
explain_unauthorized(struct visit *v)
{
	const char *name = json_get_string(
	    json_array_get(json_object_get(v->route.plan, "keys"), 0),
	    "credential");
	char_auto *text = name == NULL ?
	    xstrdup("muster: the service wants a credential (401)\n") :
	    xasprintf("muster: the service refused the credential %s (401); "
		      "the user can replace it with `muster credential set "
		      "%s`\n",
		name, name);

	visitor_reply(v->visitor, 403, PLAIN_TEXT);
	visitor_write(v->visitor, text, strlen(text));
}

static void
pass_refusal(struct visit *v)
{
	char_auto *location = transfer_header(v->transfer, "Location");
	size_t size = MIN(evbuffer_get_length(v->held), REFUSAL_READ);

	if (v->status < 400 && location != NULL) {
		pass_redirect(v, location);
		return;
	}
	if (v->status == 401 &&
	    json_object_get(v->route.plan, "provider") == NULL)
		explain_unauthorized(v);
	else
		pass_head(v);
	route_blank(&v->route, held_bytes(v), size);
	release(v, MIN(size, REFUSAL_MAX));
	finish(v, true);
}

static void
on_status(int status, int64_t retry_after_ms, void *arg)
{
	struct visit *v = arg;

	v->status = status;
	if (is_refused(v))
		return;
	if (v->attempt != 0) {
		char_auto *type = transfer_header(v->transfer, "Content-Type");

		v->meter = meter_new(strcasestr(type ?: "", "json") == NULL);
	}
	pass_head(v);
}

static void
on_piece(const struct part *piece, void *arg)
{
	struct visit *v = arg;

	evbuffer_add(v->held, piece->data, piece->size);
	if (v->meter != NULL)
		meter_feed(v->meter, piece);

	size_t size = evbuffer_get_length(v->held);
	if (!is_refused(v)) {
		release(v, route_screen(&v->route, held_bytes(v), size));
		transfer_pause(v->transfer, visitor_is_behind(v->visitor));
	} else if (size >= REFUSAL_READ)
		pass_refusal(v);
}

static void
on_end(const struct error *err, void *arg)
{
	struct visit *v = arg;

	if (is_refused(v))
		pass_refusal(v);
	else if (err != NULL)
		refuse(err, v);
	else {
		release(v, evbuffer_get_length(v->held));
		finish(v, true);
	}
}

static ssize_t
pull_body(char *into, size_t most, void *arg)
{
	struct visit *v = arg;

	return visitor_read(v->visitor, into, most);
}

static void
call_service(struct visit *v)
{
	static const struct transfer_handlers handlers = {
		.status = on_status,
		.piece = on_piece,
		.end = on_end,
	};
	struct transfer_relay relay = {
		.verb = v->head->verb,
		.url = json_get_string(v->route.plan, "url"),
		.headers = v->route.headers,
		.size = v->head->size,
	};

	if (v->body != NULL) {
		relay.body = part_of_buffer(v->body);
		relay.size = (int64_t)relay.body.size;
	} else if (!visitor_whole_body(v->visitor, &relay.body))
		relay.pull = pull_body;
	visitor_invite_body(v->visitor);
	v->transfer = transfer_relay(&relay, VISITOR_SILENCE_MS, &handlers, v);
}

static void
on_reserved(const struct record *reply, const struct error *refusal, void *arg)
{
	struct visit *v = arg;

	call_free(&v->lookup);
	if (refusal != NULL)
		refuse(refusal, v);
	else
		call_service(v);
}

static int
reserve(struct visit *v, struct error *err)
{
	static int64_t attempts;
	struct part body = part_of_buffer(v->body);
	json_t *call = meter_request(&body, err);

	if (call == NULL)
		return -1;
	v->gathering = false;
	v->attempt = ++attempts;
	json_object_update(call, json_object_get(v->route.plan, "meter"));
	json_object_update_new(call,
	    json_pack("{s:I,s:I}", "conversation", (json_int_t)v->conversation,
		"attempt", (json_int_t)v->attempt));
	v->lookup = journal_call_take(
	    "call.relay", call, NULL, 0, on_reserved, v);
	return 0;
}

static int
check_bodies(const struct visit *v, struct error *err)
{
	size_t all = 0, own = 0;
	const struct visit *each;

	if (evbuffer_get_length(v->body) > METER_BODY_MAX)
		return fail(err, ERR_INVALID,
		    "a model call is limited to %zu MiB", METER_BODY_MAX >> 20);
	LIST_FOREACH (each, &visits, entry) {
		size_t size = each->body ? evbuffer_get_length(each->body) : 0;

		all += size;
		own += each->conversation == v->conversation ? size : 0;
	}
	if (all > BODIES_MAX || own > BODIES_PER_CONVERSATION)
		return fail(
		    err, ERR_UNAVAILABLE, "too many large model calls at once");
	return 0;
}

static void
gather(struct visit *v)
{
	error_auto err = { 0 };
	char piece[16384];
	ssize_t size;

	while ((size = visitor_read(v->visitor, piece, sizeof(piece))) > 0)
		evbuffer_add(v->body, piece, (size_t)size);
	if (check_bodies(v, &err) < 0 || (size == 0 && reserve(v, &err) < 0))
		refuse(&err, v);
}

static void
begin_metered(struct visit *v)
{
	v->body = evbuffer_new();
	v->gathering = true;
	visitor_invite_body(v->visitor);
	gather(v);
}

static void
on_route(const struct record *reply, const struct error *refusal, void *arg)
{
	struct visit *v = arg;
	error_auto err = { 0 };

	call_free(&v->lookup);
	if (refusal != NULL)
		refuse(refusal, v);
	else if (json_get_string(reply->head, "elsewhere") != NULL)
		redirect(v, 307, json_get_string(reply->head, "elsewhere"));
	else if (route_open(
		     &v->route, reply->head, v->head->headers, store, &err) < 0)
		refuse(&err, v);
	else if (json_object_get(reply->head, "meter") != NULL)
		begin_metered(v);
	else
		call_service(v);
}

static void
on_head(const struct visitor_head *head, void *arg)
{
	struct visit *v = arg;
	size_t length = strcspn(head->host, ".");
	error_auto err = { 0 };

	v->head = head;
	if (strcmp(head->host + length, SERVICE_DOMAIN) != 0) {
		fail(&err, ERR_INVALID,
		    "a service's host is NAME" SERVICE_DOMAIN);
		refuse(&err, v);
		return;
	}
	v->lookup = journal_call_take("service.resolve",
	    json_pack("{s:I,s:o,s:s,s:o}", "conversation",
		(json_int_t)v->conversation, "service",
		json_clean_string(head->host, length), "verb", head->verb,
		"target",
		json_clean_string(head->target, strlen(head->target))),
	    NULL, 0, on_route, v);
}

static void
on_readable(void *arg)
{
	struct visit *v = arg;

	if (v->gathering)
		gather(v);
	else if (v->transfer != NULL)
		transfer_pull_again(v->transfer);
}

static void
on_drained(void *arg)
{
	struct visit *v = arg;

	if (v->transfer != NULL)
		transfer_pause(v->transfer, false);
}

static bool
has_room(int64_t conversation)
{
	size_t all = 0, own = 0;
	struct visit *v;

	LIST_FOREACH (v, &visits, entry) {
		all++;
		own += v->conversation == conversation;
	}
	return all < VISITS_MAX && own < VISITS_PER_CONVERSATION;
}

void
gateway_serve(int fd, int64_t conversation, struct evbuffer *already_read)
{
	static const struct visitor_handlers handlers = {
		.head = on_head,
		.malformed = refuse,
		.readable = on_readable,
		.drained = on_drained,
		.closed = visit_free,
	};
	static const char crowded[] =
	    "HTTP/1.1 503 Service Unavailable\r\n" PLAIN_TEXT
	    "Content-Length: 46\r\nConnection: close\r\n\r\n"
	    "muster: too many requests to services at once\n";

	if (!has_room(conversation)) {
		send(fd, crowded, strlen(crowded), MSG_DONTWAIT);
		close(fd);
		if (already_read != NULL)
			buffer_clear(already_read);
		return;
	}

	struct visit *v = xcalloc(1, sizeof(*v));
	v->conversation = conversation;
	v->held = evbuffer_new();
	v->visitor = visitor_new(fd, already_read, &handlers, v);
	LIST_INSERT_HEAD(&visits, v, entry);
}

void
gateway_drain(void (*gone)(void))
{
	when_gone = gone;
	if (LIST_EMPTY(&visits))
		gone();
}

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/journal.h"
#include "common/json.h"
#include "common/relay/place.h"
#include "common/text.h"
#include "egressd/control_plane.h"
#include "egressd/secret.h"
#include "egressd/transfer.h"

#define REPLY_MAX ((size_t)1024 * 1024)
#define SILENCE_MS 15000

struct inquiry {
	struct job job;
	char *verb, *path, *body, *token;
	struct call *lookup;
	struct transfer *transfer;
	int status;
	struct evbuffer *reply;
};

static void
inquiry_free(void *arg)
{
	struct inquiry *q = arg;

	peer_remove_job(&q->job);
	call_free(&q->lookup);
	transfer_free(&q->transfer);
	evbuffer_free(q->reply);
	secret_freep(&q->token);
	free(q->verb);
	free(q->path);
	free(q->body);
	free(q);
}

static void
give_up(struct inquiry *q, enum errcode code, const char *why)
{
	error_auto err = { 0 };

	fail(&err, code, "the relay's control plane: %s", why);
	peer_send_error(q->job.peer, q->job.id, &err);
	inquiry_free(q);
}

static void
on_status(int status, int64_t retry_after_ms, void *arg)
{
	struct inquiry *q = arg;

	q->status = status;
}

static void
on_piece(const struct part *piece, void *arg)
{
	struct inquiry *q = arg;

	evbuffer_add(q->reply, piece->data, piece->size);
	if (evbuffer_get_length(q->reply) > REPLY_MAX)
		give_up(q, ERR_UPSTREAM, "its reply is over 1 MiB");
}

static void
on_end(const struct error *cause, void *arg)
{
	struct inquiry *q = arg;
	size_t size = evbuffer_get_length(q->reply);
	error_auto ignored = { 0 };

	if (cause != NULL) {
		give_up(q, cause->code, cause->msg);
		return;
	}
	if (q->status >= 300)
		secret_blank(
		    (char *)evbuffer_pullup(q->reply, -1), size, q->token);
	peer_send_take(q->job.peer, q->job.id,
	    json_pack("{s:b,s:i,s:o*}", "end", true, "status", q->status,
		"body", json_parse(buffer_bytes(q->reply), size, &ignored)));
	inquiry_free(q);
}

static void
ask(struct inquiry *q, const char *base)
{
	static const struct transfer_handlers handlers = { on_status, on_piece,
		on_end };

	if (base == NULL || !text_matches(base, RELAY_CONTROL_URL)) {
		give_up(q, ERR_CONFLICT,
		    "there is none; give musterd --control-plane-url");
		return;
	}

	char_auto *url = place_join(base, q->path);
	secret_auto *bearer = xasprintf("Authorization: Bearer %s", q->token);
	char *headers[] = { bearer, "Content-Type: application/json", NULL };
	q->transfer = transfer_relay(
	    &(struct transfer_relay){
		q->verb, url, headers, part_of_string(q->body), .once = true },
	    SILENCE_MS, &handlers, q);
}

static void
on_located(const struct record *reply, const struct error *refusal, void *arg)
{
	struct inquiry *q = arg;

	call_free(&q->lookup);
	if (refusal != NULL)
		give_up(q, refusal->code, refusal->msg);
	else
		ask(q, json_get_string(reply->head, "controlUrl"));
}

static void
never_pauses(void *arg)
{
}

static struct inquiry *
inquiry_new(const struct request *req, const char *verb, const char *path,
    const char *token, struct error *err)
{
	const json_t *body = json_object_get(req->params, "body");

	if (*token == '\0' || !secret_fits_header(token)) {
		fail(err, ERR_INVALID,
		    "the relay's token must be one line of ASCII");
		return NULL;
	}

	struct inquiry *q = xcalloc(1, sizeof(*q));
	q->job = (struct job){ .peer = req->peer,
		.id = req->id,
		.pause_changed = never_pauses,
		.cancel = inquiry_free,
		.arg = q };
	if (peer_add_job(&q->job, err) < 0) {
		free(q);
		return NULL;
	}
	q->verb = xstrdup(verb);
	q->path = xstrdup(path);
	q->body = body != NULL ? json_text(body) : xstrdup("");
	q->token = xstrdup(token);
	q->reply = evbuffer_new();
	return q;
}

static void
locate(struct inquiry *q, int64_t holder)
{
	q->lookup = journal_call_take("relay.locate",
	    json_pack("{s:I}", "holder", (json_int_t)holder), NULL, 0,
	    on_located, q);
}

int
control_plane_call(
    const struct request *req, struct store *store, struct error *err)
{
	const char *verb, *path, *given = NULL;

	if (json_read(req->params, err, "{s:s,s:s,s?s}", "verb", &verb, "path",
		&path, "token", &given) < 0)
		return -1;

	secret_auto *stored = given ? NULL : store_get(store, RELAY_CREDENTIAL);
	if (given == NULL && stored == NULL)
		return fail(err, ERR_CONFLICT,
		    "no token of the relay's organization is stored; "
		    "store one with 'muster credential set " RELAY_CREDENTIAL
		    "'");

	secret_auto *token = text_trim(given ?: stored);
	struct inquiry *q = inquiry_new(req, verb, path, token, err);
	if (q == NULL)
		return -1;
	if (given != NULL)
		ask(q, json_get_string(req->params, "controlUrl"));
	else
		locate(q, 0);
	return 0;
}

int
control_plane_renew(const struct request *req, struct error *err)
{
	struct inquiry *q = inquiry_new(req, "POST", "/gw/dial-token",
	    json_get_string(req->params, "assertion") ?: "", err);

	if (q == NULL)
		return -1;
	locate(q, req->from->instance);
	return 0;
}

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/attached.h"
#include "common/child.h"
#include "common/journal.h"
#include "common/json.h"
#include "common/log.h"
#include "egressd/demo.h"
#include "egressd/exchange.h"
#include "egressd/platform.h"
#include "egressd/secret.h"
#include "egressd/transfer.h"

/* A stream wraps each few characters in some hundreds of bytes. */
static const size_t reply_max[] = {
	[ENDPOINT_CALL] = (size_t)1024 * 1024 * 1024,
	[ENDPOINT_MODELS] = (size_t)16 * 1024 * 1024,
};

/* Longer than a long poll. */
#define PLATFORM_SILENCE_MS 45000

struct exchange {
	struct job job;
	struct store *store;
	enum endpoint endpoint;
	char *body; /* of job.size bytes, or NULL */
	json_t *piece_head;
	json_t *asked; /* of a channel: its caller's request */
	char *service; /* as errors name it */
	char *key;
	size_t received_max;
	char *page;  /* the cursor of a model list, or empty */
	char *agent; /* whose own key a model list is asked with, or NULL */

	/* One of these is at work. */
	struct call *lookup;
	struct transfer *transfer;
	struct demo *demo;

	size_t received;
	bool refused;
	struct evbuffer *held; /* until it is known not to echo the key */
};

static void
exchange_free(void *arg)
{
	struct exchange *x = arg;

	peer_remove_job(&x->job);
	call_free(&x->lookup);
	transfer_free(&x->transfer);
	demo_free(&x->demo);
	evbuffer_free(x->held);
	secret_freep(&x->key);
	json_decref(x->piece_head);
	json_decref(x->asked);
	free(x->service);
	free(x->page);
	free(x->agent);
	free(x->body);
	free(x);
}

static void
finish(struct exchange *x, const struct error *err)
{
	if (err != NULL) {
		log_debug("call failed req=%lld code=%s", x->job.id,
		    errcode_name(err->code));
		peer_send_error(x->job.peer, x->job.id, err);
	} else
		peer_send_take(
		    x->job.peer, x->job.id, json_pack("{s:b}", "end", true));
	exchange_free(x);
}

static char *
held_bytes(struct exchange *x)
{
	return (char *)evbuffer_pullup(x->held, -1);
}

static void
release(struct exchange *x, size_t size)
{
	struct part part = { .data = held_bytes(x), .size = size };

	if (size > 0)
		peer_send_part(x->job.peer, x->piece_head, &part);
	evbuffer_drain(x->held, size);
}

static void
finish_refusal(struct exchange *x)
{
	size_t size = evbuffer_get_length(x->held);

	if (x->key != NULL)
		secret_blank(held_bytes(x), MIN(size, REFUSAL_READ), x->key);
	release(x, MIN(size, REFUSAL_MAX));
	finish(x, NULL);
}

static void
pass_on(struct exchange *x)
{
	size_t size = evbuffer_get_length(x->held);

	if (x->key != NULL)
		size = secret_screen(held_bytes(x), size, x->key);
	release(x, size);
}

static void
on_status(int status, int64_t retry_after_ms, void *arg)
{
	struct exchange *x = arg;
	json_t *head = json_pack("{s:i}", "status", status);

	if (retry_after_ms >= 0)
		json_object_set_new(
		    head, "retryAfterMs", json_integer(retry_after_ms));
	x->refused = status != 200;
	peer_send_take(x->job.peer, x->job.id, head);
}

static void
on_piece(const struct part *piece, void *arg)
{
	struct exchange *x = arg;
	error_auto err = { 0 };

	x->received += piece->size;
	evbuffer_add(x->held, piece->data, piece->size);
	if (x->refused) {
		if (x->received >= REFUSAL_READ)
			finish_refusal(x);
	} else if (x->received > x->received_max) {
		fail(&err, ERR_UPSTREAM, "%s sent more than %zu MiB",
		    x->service, x->received_max >> 20);
		finish(x, &err);
	} else
		pass_on(x);
}

static void
on_end(const struct error *cause, void *arg)
{
	struct exchange *x = arg;
	error_auto err = { 0 };

	/* The status of a refusal stands even if its body was cut. */
	if (x->refused) {
		finish_refusal(x);
		return;
	}
	/* With no status, only this tells a cut call from one never made. */
	if (cause != NULL && x->transfer != NULL &&
	    transfer_was_sent(x->transfer))
		peer_send_take(
		    x->job.peer, x->job.id, json_pack("{s:b}", "sent", true));
	if (cause == NULL)
		release(x, evbuffer_get_length(x->held));
	else
		fail(&err, cause->code, "%s: %s", x->service, cause->msg);
	finish(x, cause != NULL ? &err : NULL);
}

static void
on_pause_changed(void *arg)
{
	struct exchange *x = arg;

	if (x->transfer != NULL)
		transfer_pause(x->transfer, x->job.paused);
}

static const struct transfer_handlers handlers = {
	.status = on_status,
	.piece = on_piece,
	.end = on_end,
};

static int
call_platform(struct exchange *x, json_t *grant, struct error *err)
{
	const struct platform *p = platform_find(
	    json_get_string(grant, "adapter"));
	target_auto target = { 0 };

	if (p == NULL)
		return fail(err, ERR_INVALID, "there is no such platform");
	x->service = xstrdup(p->title);
	x->received_max = ATTACHED_FILE_MAX;
	x->key = platform_secret(
	    x->store, json_get_string(x->asked, "channel"), p->secrets[0], err);
	if (x->key == NULL ||
	    platform_target(p, json_get_string(grant, "apiBaseUrl"), x->asked,
		x->key, &target, err) < 0)
		return -1;
	x->transfer = transfer_relay(
	    &(struct transfer_relay){ x->body != NULL ? "POST" : "GET",
		target.url, target.headers, { x->body, x->job.size, false },
		.once = json_get_bool(x->asked, "once") },
	    PLATFORM_SILENCE_MS, &handlers, x);
	on_pause_changed(x);
	return 0;
}

static int
call_provider(struct exchange *x, json_t *grant, struct error *err)
{
	const json_t *provider = json_object_get(grant, "provider");
	struct part body = { .data = x->body, .size = x->job.size };
	const struct part *post = x->endpoint == ENDPOINT_CALL ? &body : NULL;
	target_auto target = { 0 };
	const char *name, *subject = x->page;

	if (json_read(grant, err, "{s:{s:s},s?s}", "provider", "name", &name,
		"model", &subject) < 0)
		return -1;
	x->service = xasprintf("provider %s", name);
	x->received_max = reply_max[x->endpoint];
	if (json_get_equals(provider, "baseUrl", DEMO_URL)) {
		x->demo = demo_start(post, &handlers, x);
		return 0;
	}
	x->key = store_key(
	    x->store, name, x->agent ?: json_get_string(grant, "agent"));
	if (service_target(
		provider, x->endpoint, subject, x->key, &target, err) < 0)
		return -1;
	x->transfer = transfer_start(target.url, target.headers, post,
	    settings.provider_silence_seconds * 1000, &handlers, x);
	on_pause_changed(x);
	return 0;
}

static void
on_granted(const struct record *reply, const struct error *refusal, void *arg)
{
	struct exchange *x = arg;
	error_auto err = { 0 };

	call_free(&x->lookup);
	if (refusal != NULL)
		finish(x, refusal);
	else if ((x->asked != NULL ? call_platform : call_provider)(
		     x, reply->head, &err) < 0)
		finish(x, &err);
}

static struct exchange *
exchange_new(const struct request *req, struct store *store, struct error *err)
{
	struct exchange *x = xcalloc(1, sizeof(*x));

	x->job = (struct job){
		.peer = req->peer,
		.id = req->id,
		.size = req->body != NULL ? req->body->size : 0,
		.pause_changed = on_pause_changed,
		.cancel = exchange_free,
		.arg = x,
	};
	if (peer_add_job(&x->job, err) < 0) {
		free(x);
		return NULL;
	}
	x->store = store;
	x->held = evbuffer_new();
	if (req->body != NULL)
		x->body = memcpy(
		    xmalloc(x->job.size), req->body->data, x->job.size);
	x->piece_head = json_pack("{s:I}", "id", req->id);
	return x;
}

int
exchange_start_take(const struct request *req, struct store *store,
    enum endpoint endpoint, const char *method, json_t *params,
    struct error *err)
{
	struct exchange *x = exchange_new(req, store, err);
	const char *page = json_get_string(req->params, "page");
	const char *agent = json_get_string(req->params, "agent");

	if (x == NULL) {
		json_decref(params);
		return -1;
	}
	x->endpoint = endpoint;
	if (endpoint == ENDPOINT_MODELS && agent != NULL)
		x->agent = xstrdup(agent);
	x->page = xstrdup(page != NULL ? page : "");
	x->lookup = journal_call_take(method, params, NULL, 0, on_granted, x);
	return 0;
}

int
exchange_start_channel(const struct request *req, struct store *store,
    json_t *config, struct error *err)
{
	struct exchange *x = exchange_new(req, store, err);

	if (x == NULL)
		return -1;
	x->asked = json_incref(req->params);
	if (config != NULL)
		on_granted(&(struct record){ .head = config }, NULL, x);
	else
		x->lookup = journal_call_take("channel.authorize",
		    json_pack("{s:s?,s:I}", "channel",
			json_get_string(req->params, "channel"), "holder",
			(json_int_t)req->from->instance),
		    NULL, 0, on_granted, x);
	return 0;
}

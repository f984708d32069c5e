#include <string.h>

#include "api/http.h"
#include "channeld/channels/adapter.h"
#include "channeld/channels/roster.h"
#include "channeld/channels/webhook.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"

#define PREFIX "/webhooks/"
#define COMPLAINT_MS 60000

const char *
webhook_problem(void)
{
	return settings.webhook_port < 0 ?
	    "no message can arrive, as muster.conf sets no port for webhooks; "
	    "see muster-channels(7)" :
	    NULL;
}

static struct part
body_of(const struct exchange *x)
{
	return part_of_buffer(evhttp_request_get_input_buffer(x->req));
}

/* The state is {connection, challenge?}. */
static const struct adapter *
adapter_of(const struct exchange *x)
{
	return adapter_find(json_get_string(
	    json_object_get(x->state, "connection"), "adapter"));
}

/* The cause is for the log, and not for whoever is asking. */
static json_t *
refusal(int *status, const struct error *err)
{
	static int64_t complained_at = -COMPLAINT_MS;
	bool denied = err->code == ERR_DENIED;

	if (monotonic_ms() - complained_at >= COMPLAINT_MS) {
		complained_at = monotonic_ms();
		log_info("webhook refused: %s", err->msg);
	}
	*status = *status ?: denied ? 403 : 503;
	return json_pack("{s:s}", "error",
	    *status == 503 ? "try again later" : "the request is refused");
}

static void
stored(const struct error *err, void *arg)
{
	struct exchange *x = arg;

	if (err != NULL)
		exchange_fail(x, 0, err);
	else
		exchange_reply_take(x, 200, json_pack("{s:b}", "ok", true));
}

static void
stop_storing(struct exchange *x)
{
	struct inbound *storing = x->work;

	inbound_free(&storing);
}

static void
verified(struct exchange *x, const struct record *reply)
{
	const char *challenge = json_get_string(x->state, "challenge");
	struct part bytes = body_of(x);
	error_auto err = { 0 };

	if (challenge != NULL) {
		exchange_set_header(x, "Content-Type", "text/plain");
		buffer_add_string(x->out, challenge);
		exchange_end(x, 200);
		return;
	}

	json_auto_t *body = json_parse(bytes.data, bytes.size, &err);
	if (body == NULL) {
		exchange_fail(x, 400, &err);
		return;
	}
	x->cleanup = stop_storing;
	x->work = inbound_store_take(x->args[0],
	    adapter_of(x)->read_webhook(
		json_object_get(x->state, "connection"), body),
	    stored, x);
}

static void
verify(struct exchange *x)
{
	const struct adapter *a = adapter_of(x);
	bool posted = evhttp_request_get_command(x->req) == EVHTTP_REQ_POST;
	error_auto err = { 0 };
	json_auto_t *query = exchange_query(x, NULL, &err);
	const char *header = exchange_header(x, a->signature_header) ?: "";
	char_auto *signature = text_clean(header, strlen(header));
	struct part body = body_of(x);
	struct claim claim = { 0 };

	if (!a->claim(query, posted ? signature : NULL, &claim)) {
		fail(&err, ERR_DENIED, "it bears no signature or token");
		exchange_fail(x, 0, &err);
		return;
	}
	if (!posted)
		json_object_set_new(
		    x->state, "challenge", json_string(claim.challenge));
	exchange_ask_egress_with_take(x, "channel.verify",
	    json_pack("{s:s,s:s,s:s}", "channel", x->args[0], "secret",
		claim.secret, "proof", claim.proof),
	    posted ? &body : NULL, verified);
}

void
webhook_handle(struct exchange *x)
{
	const char *path = http_path(x);
	bool ours = strncmp(path, PREFIX, strlen(PREFIX)) == 0;
	error_auto err = { 0 };

	x->args[0] = evhttp_uridecode(
	    ours ? path + strlen(PREFIX) : "", 0, NULL);
	x->problem = refusal;
	x->state = json_pack(
	    "{s:O*}", "connection", roster_connection(x->args[0]));
	if (adapter_of(x) != NULL && adapter_of(x)->read_webhook != NULL) {
		verify(x);
		return;
	}
	fail(&err, ERR_NOT_FOUND, "%.100s is no channel's path", path);
	exchange_fail(x, !ours || roster_is_known() ? 404 : 503, &err);
}

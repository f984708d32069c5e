#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "channeld/identity.h"
#include "channeld/relay/dial_token.h"
#include "common/alloc.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/egress.h"
#include "common/file.h"
#include "common/id.h"
#include "common/json.h"
#include "common/log.h"
#include "common/relay/claims.h"
#include "common/text.h"

#define TOKEN_FILE "relay-dial-token"
#define MARGIN_MS 3600000

static struct {
	char *address; /* NULL unless there is a control plane */
	char *token;
	bool refused;
	int64_t quiet_until;
	struct egress_call *call;
	void (*done)(void);
	struct error problem;
} state;

static char *
read_saved(const char *address)
{
	error_auto ignored = { 0 };
	size_t size;
	char_auto *bytes = file_read(AT_FDCWD, TOKEN_FILE,
	    2 * (size_t)SECRET_TOKEN_MAX, &size, &ignored);
	char_auto *text = bytes ? text_clean(bytes, size) : xstrdup("");
	char_auto *token = text_trim(text);
	json_auto_t *claims = claims_peek(token);

	return json_get_equals(claims, "gatewayId", address) ?
	    char_steal(&token) :
	    NULL;
}

void
dial_token_reset(const char *address, bool renewable)
{
	egress_call_free(&state.call);
	error_clear(&state.problem);
	free(state.address);
	free(state.token);
	memset(&state, 0, sizeof(state));
	if (address == NULL || !renewable)
		return;
	state.address = xstrdup(address);
	state.token = read_saved(address);
}

const char *
dial_token(void)
{
	const char *given = child_get("relay_token");

	return state.token ?: *given != '\0' ? given : NULL;
}

int64_t
dial_token_expiry(void)
{
	json_auto_t *claims = claims_peek(dial_token());
	json_int_t seconds = json_get_integer(claims, "exp");

	return seconds > 0 && seconds < UINT32_MAX ? seconds * 1000 : 0;
}

void
dial_token_refused(void)
{
	state.refused = true;
}

/* One that cannot be saved still serves until the next start. */
static void
adopt(const char *token)
{
	error_auto err = { 0 };

	free(state.token);
	state.token = xstrdup(token);
	state.refused = false;
	if (file_replace(AT_FDCWD, TOKEN_FILE, token, strlen(token), &err) < 0)
		log_info("cannot save the relay's dial token: %s", err.msg);
}

static void
take_answer(const json_t *answer)
{
	const json_t *body = json_object_get(answer, "body");
	const char *token = json_get_string(body, "dialToken");
	json_int_t status = json_get_integer(answer, "status");

	/* An outage is no reason to wait, as the dial's back-off paces us. */
	if (status < 500)
		state.quiet_until = monotonic_ms() +
		    settings.relay_renew_seconds * 1000;
	if (status == 200 && token != NULL && secret_is_token(token)) {
		adopt(token);
		return;
	}

	char_auto *why = text_preview(
	    json_get_string(body, "error") ?: "no reason", 200);
	fail(&state.problem, ERR_UPSTREAM,
	    "the relay gave no dial token (%lld): %s", status, why);
}

static void
on_answer(const struct record *reply, const struct error *err, void *arg)
{
	error_clear(&state.problem);
	if (err != NULL)
		fail(&state.problem, err->code, "%s", err->msg);
	else
		take_answer(reply->head);
	egress_call_free(&state.call);
	state.done();
}

static bool
is_due(void)
{
	return state.address != NULL && monotonic_ms() >= state.quiet_until &&
	    (state.refused || dial_token_expiry() - now_ms() <= MARGIN_MS);
}

bool
dial_token_renew(void (*done)(void))
{
	state.done = done;
	if (state.call != NULL || !is_due())
		return state.call != NULL;

	char_auto *assertion = identity_prove(state.address, AUDIENCE_RENEWAL);
	state.call = egress_call_take("relay.renew",
	    json_pack("{s:s}", "assertion", assertion), NULL, on_answer, NULL);
	return true;
}

const char *
dial_token_problem(void)
{
	return state.problem.msg;
}

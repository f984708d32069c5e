#include "mgmtd/console/sessions.h"
#include "api/strangers.h"
#include "common/alloc.h"
#include "common/child.h"

static void
reply_secret(struct exchange *x, const struct record *reply)
{
	json_object_update(x->state, reply->head);
	exchange_set_header(x, "Cache-Control", "no-store");
	exchange_reply_take(x, 201, json_incref(x->state));
}

/* A session that could make links would never have to end. */
void
sessions_invite(struct exchange *x)
{
	if (x->device != NULL) {
		exchange_fail(x, 403,
		    &(struct error){ ERR_DENIED,
			"only the admin token can make a sign-in link" });
		return;
	}

	char_auto *code = random_hex(SECRET_TOKEN_BYTES);
	char_auto *bound = token_bind(BEARER_ADMIN, code);
	x->state = json_pack("{s:s,s:s*}", "code", code, "publicUrl",
	    *settings.public_url ? settings.public_url : NULL);
	exchange_ask_take(x, "session.invite",
	    json_pack("{s:s}", "link", bound), reply_secret);
}

static void
refuse_link(struct exchange *x)
{
	exchange_fail(x, 0,
	    &(struct error){ ERR_DENIED,
		"this link has been used, or has expired; 'muster console' "
		"prints another" });
}

static void
begun(struct exchange *x, const struct record *reply)
{
	if (json_object_get(reply->head, "expiresAt") != NULL)
		reply_secret(x, reply);
	else
		stranger_refuse(x, BEARER_ADMIN, true, refuse_link);
}

void
sessions_begin(struct exchange *x)
{
	error_auto err = { 0 };
	const char *code;

	if (json_read(x->body, &err, "{s:s!}", "code", &code) < 0) {
		exchange_fail(x, 0, &err);
		return;
	}

	char_auto *fresh = random_hex(SECRET_TOKEN_BYTES);
	x->state = json_pack("{s:s+}", "token", SESSION_PREFIX, fresh);

	char_auto *link = token_bind(BEARER_ADMIN, code);
	char_auto *session = token_bind(
	    BEARER_ADMIN, json_get_string(x->state, "token"));
	exchange_ask_take(x, "session.begin",
	    json_pack("{s:s,s:s}", "link", link, "session", session), begun);
}

/* Without its pass, this request is not cut with the session's others. */
void
sessions_end(struct exchange *x)
{
	json_t *pass = x->device;

	x->device = NULL;
	exchange_ask_take(x, "session.end", pass, exchange_reply_head);
}

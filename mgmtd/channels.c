#include <string.h>

#include "common/alloc.h"
#include "common/platforms.h"
#include "mgmtd/channels.h"

#define CREDENTIAL_PREFIX "channel:"

static json_t *
named(const struct exchange *x)
{
	return json_pack("{s:s,s:O*}", "channel", x->args[0], "body", x->body);
}

/* The reply's one member. */
static void
reply_member(struct exchange *x, const struct record *reply)
{
	exchange_reply_take(x, 200,
	    json_incref(json_object_iter_value(json_object_iter(reply->head))));
}

void
channels_list(struct exchange *x)
{
	exchange_ask_take(x, "channel.list", NULL, reply_member);
}

void
channels_get(struct exchange *x)
{
	exchange_ask_take(x, "channel.get", named(x), reply_member);
}

static void
reply_created(struct exchange *x, const struct record *reply)
{
	exchange_reply_take(x, 201, json_pack("{s:b}", "ok", true));
}

/* While a channel is being made, the state is its checked configuration. */
static const struct platform *
platform_of(const struct exchange *x)
{
	return platform_find(json_get_string(x->state, "adapter"));
}

static void
probed(struct exchange *x, const struct record *reply)
{
	json_int_t status = json_get_integer(reply->head, "status");
	const struct platform *p = platform_of(x);
	error_auto err = { 0 };

	if (status == 200) {
		exchange_ask_take(x, "channel.create",
		    json_pack("{s:O}", "body", x->body), reply_created);
		return;
	}
	if (status == 0)
		fail(&err, ERR_SYSTEM, "%s did not answer", p->title);
	else
		fail(&err, ERR_SYSTEM, "%s answered %lld; check the token%s%s",
		    p->title, status, p->account_key != NULL ? " and " : "",
		    p->account_key ?: "");
	exchange_fail(x, 0, &err);
}

/* Dash answers 500 whatever keeps a channel from starting. */
static json_t *
start_problem(int *status, const struct error *err)
{
	*status = err->code == ERR_CONFLICT ? 409 : 500;
	return json_pack(
	    "{s:s+}", "error", "the channel was not made: ", err->msg);
}

static void
probe(struct exchange *x, const struct record *reply)
{
	const struct platform *p = platform_of(x);
	const char *name = json_get_string(x->body, "name");
	error_auto err = { 0 };

	for (const char *const *secret = p->secrets; *secret != NULL;
	     secret++) {
		char_auto *key = platform_credential(name, *secret);

		if (json_lists(json_object_get(reply->head, "keys"), key))
			continue;
		fail(&err, ERR_INVALID, "store the credential %s first", key);
		exchange_fail(x, 0, &err);
		return;
	}
	x->problem = start_problem;
	exchange_ask_egress_take(x, "channel.probe",
	    json_pack("{s:s,s:O,s:s+}", "channel", name, "config", x->state,
		"path", p->probe,
		p->account_key ? json_get_string(x->state, p->account_key) :
				 ""),
	    probed);
}

static void
list_credentials(struct exchange *x, const struct record *reply)
{
	x->state = json_incref(json_object_get(reply->head, "config"));
	exchange_ask_egress_take(x, "credential.list", NULL, probe);
}

void
channels_create(struct exchange *x)
{
	exchange_ask_take(x, "channel.create",
	    json_pack("{s:O,s:b}", "body", x->body, "checkOnly", true),
	    list_credentials);
}

void
channels_update(struct exchange *x)
{
	exchange_ask_take(x, "channel.update", named(x), reply_member);
}

void
channels_remove(struct exchange *x)
{
	exchange_ask_take(x, "channel.delete", named(x), exchange_reply_ok);
}

void
channels_states(struct exchange *x)
{
	exchange_ask_take(x, "channel.states", NULL, reply_member);
}

void
channels_state(struct exchange *x)
{
	exchange_ask_take(x, "channel.state", named(x), exchange_reply_head);
}

void
channels_accept(struct exchange *x)
{
	exchange_ask_take(x, "channel.accept", named(x), reply_member);
}

void
channels_revoke(struct exchange *x)
{
	exchange_ask_take(x, "channel.revoke",
	    json_pack("{s:s,s:s}", "channel", x->args[0], "id", x->args[1]),
	    exchange_reply_ok);
}

void
channels_bind(struct exchange *x)
{
	json_t *params = named(x);

	json_object_set_new(params, "chat", json_string(x->args[1]));
	exchange_ask_take(x, "channel.bind", params, exchange_reply_ok);
}

void
channels_note_credential(const char *key)
{
	size_t skip = strlen(CREDENTIAL_PREFIX);
	const char *end = strrchr(key, ':');

	if (strncmp(key, CREDENTIAL_PREFIX, skip) == 0 && end > key + skip)
		journal_tell_take("channel.restart",
		    json_pack("{s:s%}", "channel", key + skip,
			(size_t)(end - key) - skip),
		    NULL, 0);
}

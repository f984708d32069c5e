/*
 * Codex ignores new instructions for a thread that it resumes. So a session's
 * id is "THREAD/DIGEST", and a role with another digest is added to the thread.
 */
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/codex.h"
#include "toolbox/drivers/events.h"

#define READ_ONLY_NOTE \
	"\n\nThe workspace is read-only. Look and plan, and change nothing."

struct digest {
	char text[2 * crypto_generichash_BYTES_MIN + 1];
};

int
codex_launch(struct engine *e, struct launch *l, struct error *err)
{
	json_auto_t *words = json_pack("[s,s,s,s,s,s,s,s,s]", "app-server",
	    "-c", "check_for_update_on_startup=false", "-c",
	    "analytics.enabled=false", "-c", "features.remote_plugin=false",
	    "-c", "features.plugins=false");

	json_array_extend(l->arguments, words);
	json_object_set(l->variables, "MUSTER_PROVIDER_KEY",
	    json_object_get(json_object_get(e->spec, "provider"), "key"));
	json_object_set(l->variables, "MUSTER_LEAD_TOKEN",
	    json_object_get(json_object_get(e->spec, "mcp"), "token"));
	return 0;
}

static char *
role_text(const json_t *spec)
{
	return xasprintf("%s%s", json_get_string(spec, "instructions") ?: "",
	    json_get_equals(spec, "tier", "plan") ? READ_ONLY_NOTE : "");
}

static struct digest
digest_of(const char *text)
{
	unsigned char hash[crypto_generichash_BYTES_MIN];
	struct digest digest;

	crypto_generichash(hash, sizeof(hash), (const unsigned char *)text,
	    strlen(text), NULL, 0);
	sodium_bin2hex(digest.text, sizeof(digest.text), hash, sizeof(hash));
	return digest;
}

/* Goals would start turns that no user has asked for. */
static json_t *
configuration(const json_t *spec)
{
	const json_t *provider = json_object_get(spec, "provider");
	const json_t *mcp = json_object_get(spec, "mcp");
	char_auto *server = xasprintf(
	    "mcp_servers.%s", json_get_string(mcp, "name") ?: "");
	json_t *config = json_pack("{s:b,s:b,s:b,s:b,s:s*}",
	    "features.default_mode_request_user_input", true,
	    "tools.update_plan.enabled", true, "features.goals", false,
	    "features.unbounded_connection_retries", false,
	    "model_reasoning_effort",
	    json_get_equals(spec, "thinking", "off") ?
		"none" :
		json_get_string(spec, "thinking"));

	if (provider != NULL)
		json_object_set_new(config, "model_providers.muster",
		    json_pack("{s:s,s:s*,s:s,s:s}", "name", "Muster",
			"base_url", json_get_string(provider, "baseUrl"),
			"env_key", "MUSTER_PROVIDER_KEY", "wire_api",
			"responses"));
	if (mcp != NULL)
		json_object_set_new(config, server,
		    json_pack("{s:s*,s:s,s:s,s:b}", "url",
			json_get_string(mcp, "url"), "bearer_token_env_var",
			"MUSTER_LEAD_TOKEN", "default_tools_approval_mode",
			"approve", "required", true));
	return config;
}

static const char *
approval_policy(const json_t *spec)
{
	if (json_get_bool(json_object_get(spec, "options"), "ask"))
		return "untrusted";
	return json_get_equals(spec, "tier", "full") ? "never" : "on-request";
}

static void
be_ready(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	const struct codex *c = e->state;
	char_auto *role = role_text(e->spec);
	char_auto *id = xasprintf("%s/%s", c->thread, digest_of(role).text);

	if (error != NULL)
		emit_closed(e, rpc_message(error));
	else
		emit_session(e, "ready", id);
}

static void
on_thread(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	struct codex *c = e->state;
	const char *id = json_get_string(
	    json_object_get(result, "thread"), "id");
	const char *session = json_get_string(e->spec, "session");
	char_auto *role = role_text(e->spec);

	/* The code is the same for a thread that another process holds. */
	if (id == NULL && session != NULL &&
	    strstr(rpc_message(error), "no rollout found") != NULL) {
		emit_session(e, "lost", NULL);
		return;
	}
	if (id == NULL) {
		emit_closed(e, rpc_message(error));
		return;
	}
	c->thread = xstrdup(id);
	if (session == NULL || strstr(session, digest_of(role).text) != NULL)
		be_ready(e, NULL, NULL, NULL);
	else
		rpc_call_take(e, &c->rpc, "thread/inject_items",
		    json_pack("{s:s,s:[{s:s,s:s,s:[{s:s,s:s+}]}]}", "threadId",
			id, "items", "type", "message", "role", "developer",
			"content", "type", "input_text", "text",
			"These instructions replace the earlier ones for your "
			"role and workspace:\n\n",
			role),
		    be_ready, NULL);
}

/* Its own sandbox cannot start inside Muster's, which does that work. */
static void
open_thread(struct engine *e)
{
	struct codex *c = e->state;
	const char *session = json_get_string(e->spec, "session");
	char_auto *role = role_text(e->spec);
	json_t *params = json_pack("{s:s*,s:s*,s:s*,s:s,s:s,s:s,s:o}", "cwd",
	    json_get_string(e->spec, "cwd"), "model",
	    json_get_string(e->spec, "model"), "modelProvider",
	    json_object_get(e->spec, "provider") ? "muster" : NULL, "sandbox",
	    "danger-full-access", "approvalPolicy", approval_policy(e->spec),
	    "developerInstructions", role, "config", configuration(e->spec));

	if (session != NULL)
		json_object_update_new(params,
		    json_pack("{s:s%,s:b}", "threadId", session,
			strcspn(session, "/"), "excludeTurns", true));
	rpc_call_take(e, &c->rpc, session ? "thread/resume" : "thread/start",
	    params, on_thread, NULL);
}

/* With no login it would retry for a long time before it said so. */
static void
on_account(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	if (json_get_bool(result, "requiresOpenaiAuth") &&
	    !json_is_object(json_object_get(result, "account")))
		emit_logged_out(e, NULL);
	else
		open_thread(e);
}

static void
on_initialized(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	struct codex *c = e->state;

	if (error != NULL) {
		emit_closed(e, rpc_message(error));
		return;
	}
	rpc_notify_take(e, &c->rpc, "initialized", NULL);
	if (json_object_get(e->spec, "provider") != NULL)
		open_thread(e);
	else
		rpc_call_take(e, &c->rpc, "account/read", json_object(),
		    on_account, NULL);
}

void
codex_open(struct engine *e)
{
	struct codex *c = e->state;

	rpc_call_take(e, &c->rpc, "initialize",
	    json_pack("{s:{s:s,s:s},s:{s:b}}", "clientInfo", "name", "muster",
		"version", MUSTER_VERSION, "capabilities", "experimentalApi",
		true),
	    on_initialized, NULL);
}

#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/engine_settings.h"
#include "common/text.h"
#include "mgmtd/engines.h"
#include "mgmtd/terminals.h"

/* A toolbox wrote the link, VERSION@RANDOM, so it is read but not followed. */
static json_t *
installed_version(const char *name)
{
	char_auto *path = xasprintf("%s/%s/current", child_get(ENGINES), name);
	char target[128] = "";

	if (readlink(path, target, sizeof(target) - 1) < 0)
		return NULL;
	target[strcspn(target, "@")] = '\0';
	return text_matches(target, ENGINE_VERSION_PATTERN) ?
	    json_string(target) :
	    NULL;
}

static void
add_state(json_t *engine)
{
	const char *name = json_get_string(engine, "name") ?: "";
	const char *state = "builtin";
	json_t *version = NULL;

	if (json_array_size(json_object_get(engine, "command")) > 0)
		state = "external";
	else if (strcmp(name, "native") == 0)
		version = json_string(MUSTER_VERSION);
	else
		state = (version = installed_version(name)) ? "installed" :
							      "missing";
	json_object_update_new(engine,
	    json_pack("{s:s,s:o?}", "state", state, "version", version));
}

static void
reply_engines(struct exchange *x, const struct record *reply)
{
	json_t *engines = json_object_get(reply->head, "engines");

	for (size_t i = 0; i < json_array_size(engines); i++)
		add_state(json_array_get(engines, i));
	exchange_reply_take(x, 200, json_pack("{s:O}", "items", engines));
}

void
engines_list(struct exchange *x)
{
	exchange_ask_take(x, "engine.list", NULL, reply_engines);
}

static void
start(struct exchange *x, const char *method, const char *verb)
{
	exchange_ask_take(x, method,
	    json_pack("{s:s,s:s*,s:o}", "name", x->args[0], "verb", verb,
		"body", json_incref(x->body) ?: json_object()),
	    terminals_start);
}

void
engines_install(struct exchange *x)
{
	start(x, "engine.install", "install");
}

void
engines_update(struct exchange *x)
{
	start(x, "engine.install", "update");
}

void
engines_login(struct exchange *x)
{
	start(x, "engine.login", NULL);
}

#include <string.h>

#include "cli/client.h"
#include "cli/input.h"
#include "cli/lookup.h"
#include "cli/output.h"
#include "cli/team_file.h"
#include "common/alloc.h"
#include "common/engine_settings.h"
#include "common/json.h"
#include "common/text.h"
#include "common/yaml.h"

static int
check_list(const json_t *file, const char *key, struct error *err)
{
	const json_t *list = json_object_get(file, key), *each;
	size_t i;

	if (list != NULL && !json_is_null(list) && !json_is_array(list))
		return fail(err, ERR_INVALID, "%s must be a list", key);
	json_array_foreach (list, i, each) {
		const char *name = json_get_string(each, "name");

		if (name == NULL)
			return fail(err, ERR_INVALID,
			    "item %zu of %s needs a name that is text", i + 1,
			    key);
		if (lookup_in(list, "name", name) != each)
			return fail(
			    err, ERR_INVALID, "%s lists %s twice", key, name);
	}
	return 0;
}

static json_t *
read_file(const char *path, struct error *err)
{
	char_auto *text = input_file(path, err);
	json_t *agents, *teams;
	size_t line;

	if (text == NULL)
		return NULL;

	json_auto_t *file = yaml_read(
	    text, strlen(text), YAML_TYPED, &line, err);
	if (file == NULL)
		fail(err, ERR_INVALID, "%s:%zu: %s", path, line, err->msg);
	else if (json_object_size(file) == 0)
		fail(err, ERR_INVALID, "%s lists no agents and no teams", path);
	else if (json_read(file, err, "{s?o,s?o!}", "agents", &agents, "teams",
		     &teams) < 0 ||
	    check_list(file, "agents", err) < 0 ||
	    check_list(file, "teams", err) < 0)
		fail(err, ERR_INVALID, "%s: %s", path, err->msg);
	else
		return json_incref(file);
	return NULL;
}

static void
say(const struct command *c, bool existed, const char *kind, const char *name)
{
	if (!c->json)
		output_line(
		    "%s %s %s", existed ? "Updated" : "Created", kind, name);
}

static const char *
engine_of(const json_t *config)
{
	return json_get_string(config, "engine") ?: "native";
}

static int
apply_agent(const struct command *c, json_t *given, const json_t *stored,
    struct error *err)
{
	const char *name = json_get_string(given, "name");
	const json_t *old = lookup_in(stored, "name", name);
	json_auto_t *body = json_copy(given);
	json_auto_t *defaults = json_pack("{s:s,s:s*}", "systemPrompt", "",
	    "model", strcmp(engine_of(given), "native") ? ENGINE_LOGIN : NULL);

	/* A folded scalar, "role: >", ends with a line's end. */
	if (json_get_string(given, "role") != NULL) {
		char_auto *role = text_trim(json_get_string(given, "role"));

		json_object_set_new(body, "role", json_string(role));
	}
	if (old == NULL)
		json_object_update_missing(body, defaults);
	else {
		json_object_del(body, "name");
		if (json_get_equals(body, "engine",
			engine_of(json_object_get(old, "config"))))
			json_object_del(body, "engine");
	}

	json_auto_t *reply = old == NULL ?
	    client_post(err, body, "/agents") :
	    json_object_size(body) == 0 ?
	    json_object() :
	    client_put(err, body, "/agents/%s", json_get_string(old, "id"));
	if (reply == NULL)
		return fail(err, err->code, "agent %s: %s", name, err->msg);
	say(c, old != NULL, "agent", name);
	return 0;
}

static int
apply_teams(const struct command *c, const json_t *given, struct error *err)
{
	json_auto_t *list = client_get(err, "/api/v1/teams");
	json_t *items = json_object_get(list, "items"), *team;
	json_auto_t *before = json_deep_copy(items);
	size_t i;

	if (list == NULL)
		return -1;
	json_array_foreach (given, i, team) {
		json_t *old = lookup_in(
		    items, "name", json_get_string(team, "name"));

		if (old == NULL)
			json_array_append(items, team);
		else {
			json_object_clear(old);
			json_object_update(old, team);
		}
	}

	json_auto_t *reply = client_put(err, list, "/api/v1/teams");
	if (reply == NULL)
		return -1;
	json_array_foreach (given, i, team) {
		const char *name = json_get_string(team, "name");

		say(c, lookup_in(before, "name", name) != NULL, "team", name);
	}
	if (c->json)
		output_json(reply);
	return 0;
}

int
team_file_apply(const struct command *c, struct error *err)
{
	json_auto_t *file = read_file(c->operands[0], err);
	json_auto_t *stored = file != NULL ? client_get(err, "/agents") : NULL;
	json_t *agent;
	size_t i;

	if (stored == NULL)
		return -1;
	json_array_foreach (json_object_get(file, "agents"), i, agent)
		if (apply_agent(c, agent, stored, err) < 0)
			return -1;
	return apply_teams(c, json_object_get(file, "teams"), err);
}

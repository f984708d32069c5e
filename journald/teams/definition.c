#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/json.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/agent_config.h"
#include "journald/teams/definition.h"
#include "journald/teams/routing.h"

#define ID_LENGTH 40
#define ID_BYTES \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define NAME_CHARACTERS 80
#define WHEN_CHARACTERS 1000
#define MEMBERS_MAX 256
#define TYPES_MAX 100
#define PARALLEL_MAX 64

static const struct {
	const char *id, *name, *when;
} stock[] = {
	{ "feature", "Feature", "New behaviour is to be added." },
	{ "bug-fix", "Bug fix", "Something does not work as it should." },
	{ "refactor", "Refactor", "Code is to change, and not what it does." },
	{ "docs", "Docs", "Documentation is to be written or corrected." },
	{ "investigate", "Investigate",
	    "A question is to be answered, with no file edited." },
	{ "review", "Review", "Work is to be judged, with no file edited." },
};

static int
check_id(const char *id, struct error *err)
{
	size_t length = strspn(id, ID_BYTES);

	if (length == 0 || length > ID_LENGTH || id[length] != '\0')
		return fail(err, ERR_INVALID,
		    "the id \"%.64s\" must be 1 to %d letters, digits, dashes "
		    "and underscores",
		    id, ID_LENGTH);
	return 0;
}

static int
check_name(const char *name, struct error *err)
{
	if (text_blank(name) || text_has_control(name) ||
	    text_characters(name) > NAME_CHARACTERS)
		return fail(err, ERR_INVALID,
		    "a name must be one line of 1 to %d characters",
		    NAME_CHARACTERS);
	return 0;
}

/* From an id or a name; null if there is no such agent. */
static json_t *
agent_id(const json_t *given)
{
	char_auto *id = sql_string(
	    "SELECT id FROM agent"
	    " WHERE id = ?1 OR name = ?1 ORDER BY id != ?1",
	    "s", json_string_value(given));

	return id != NULL ? json_string(id) : json_null();
}

static json_t *
require_agent(const json_t *given, struct error *err)
{
	json_t *id = agent_id(given);

	if (!json_is_null(id))
		return id;
	fail(err, ERR_INVALID, "there is no agent %.128s",
	    json_string_value(given) ?: "without a name");
	return NULL;
}

static int
add_members(json_t *team, const json_t *given, struct error *err)
{
	json_t *members = json_object_get(team, "members"), *each;
	size_t i;

	if (given != NULL &&
	    (!json_is_array(given) || json_array_size(given) > MEMBERS_MAX))
		return fail(err, ERR_INVALID,
		    "members must be a list of up to %d agents", MEMBERS_MAX);
	json_array_foreach (given, i, each) {
		json_auto_t *id = require_agent(each, err);

		if (id == NULL)
			return -1;
		if (!json_lists(members, json_string_value(id)))
			json_array_append(members, id);
	}
	return 0;
}

static int
add_type(json_t *team, json_t *given, struct error *err)
{
	const char *id, *name = NULL, *when = "";

	if (json_read(given, err, "{s:s,s?s,s?s!}", "id", &id, "name", &name,
		"when", &when) < 0)
		return fail(err, ERR_INVALID, "a type: %s", err->msg);
	name = name ?: id;
	if (check_id(id, err) < 0 || check_name(name, err) < 0)
		return -1;
	if (text_characters(when) > WHEN_CHARACTERS)
		return fail(err, ERR_INVALID,
		    "the \"when\" of %s is over %d characters", id,
		    WHEN_CHARACTERS);
	if (routing_type(team, id) != NULL || routing_type(team, name) != NULL)
		return fail(err, ERR_INVALID,
		    "the type %s has the id or name of another", id);
	return json_array_append_new(json_object_get(team, "types"),
	    json_pack("{s:s,s:s,s:s}", "id", id, "name", name, "when", when));
}

static int
add_types(json_t *team, const json_t *given, struct error *err)
{
	for (size_t i = 0; given == NULL && i < nitems(stock); i++)
		json_array_append_new(json_object_get(team, "types"),
		    json_pack("{s:s,s:s,s:s}", "id", stock[i].id, "name",
			stock[i].name, "when", stock[i].when));
	if (given != NULL &&
	    (!json_is_array(given) || json_array_size(given) > TYPES_MAX))
		return fail(err, ERR_INVALID,
		    "types must be a list of up to %d", TYPES_MAX);
	for (size_t i = 0; i < json_array_size(given); i++)
		if (add_type(team, json_array_get(given, i), err) < 0)
			return -1;
	return 0;
}

static json_t *
define_pick(
    const json_t *team, json_t *given, const json_t *before, struct error *err)
{
	json_t *profile = NULL, *model = NULL, *thinking = NULL;

	if (!json_is_object(given)) {
		fail(err, ERR_INVALID, "a pick is written {profile: MEMBER}");
		return NULL;
	}
	if (json_read(given, err, "{s?o,s?o,s?o!}", "profile", &profile,
		"model", &model, "thinking", &thinking) < 0)
		return NULL;

	json_auto_t *pick = json_pack(
	    "{s:O*,s:O*}", "model", model, "thinking", thinking);
	json_auto_t *trial = json_pack("{s:s}", "name", "");
	if (agent_config_apply(trial, pick, true, err) < 0)
		return NULL;
	if (profile == NULL || json_is_null(profile))
		return json_incref(pick);

	json_auto_t *id = agent_id(profile);
	const char *member = json_string_value(id) ?: "";
	if (json_lists(json_object_get(team, "members"), member))
		json_object_set(pick, "profile", id);
	else if (!json_lists(json_object_get(before, "members"), member)) {
		fail(err, ERR_INVALID, "%.128s is not a member",
		    json_string_value(profile) ?: "its profile");
		return NULL;
	}
	return json_incref(pick);
}

static int
add_entry(json_t *team, const char *type, json_t *given, const json_t *before,
    struct error *err)
{
	const char *id = json_get_string(routing_type(team, type), "id"),
		   *level;
	json_auto_t *entry = json_object();
	json_t *normal, *hard, *pick;

	if (id == NULL)
		return routing_type(before, type) != NULL ?
		    0 :
		    fail(err, ERR_INVALID, "the team has no such type");
	if (!json_is_object(given))
		return fail(err, ERR_INVALID,
		    "an entry is written {normal: {profile: MEMBER}}");
	if (json_read(
		given, err, "{s?o,s?o!}", "normal", &normal, "hard", &hard) < 0)
		return -1;
	json_object_foreach (given, level, pick)
		if (json_object_set_new(
			entry, level, define_pick(team, pick, before, err)) < 0)
			return -1;
	return json_object_set(json_object_get(team, "assign"), id, entry);
}

static int
add_entries(
    json_t *team, json_t *given, const json_t *before, struct error *err)
{
	const char *type;
	json_t *entry;

	if (given != NULL && !json_is_object(given))
		return fail(err, ERR_INVALID,
		    "assign must have an entry for each type");
	json_object_foreach (given, type, entry)
		if (add_entry(team, type, entry, before, err) < 0)
			return fail(err, ERR_INVALID, "assign.%.64s: %s", type,
			    err->msg);
	return 0;
}

/* A key with nothing after it is null in YAML. */
static json_t *
unless_null(json_t *value)
{
	return json_is_null(value) ? NULL : value;
}

json_t *
team_define(json_t *given, const json_t *before, struct error *err)
{
	json_t *lead = json_null(), *members = NULL, *types = NULL;
	json_t *assign = NULL;
	char_auto *fresh = random_hex(4);
	const char *id = json_get_string(before, "id") ?: fresh, *name;
	json_int_t parallel = 1;

	if (json_read(given, err, "{s?s,s:s,s?o,s?o,s?o,s?o,s?I!}", "id", &id,
		"name", &name, "lead", &lead, "members", &members, "types",
		&types, "assign", &assign, "parallel", &parallel) < 0 ||
	    check_id(id, err) < 0 || check_name(name, err) < 0)
		return NULL;
	if (parallel < 1 || parallel > PARALLEL_MAX) {
		fail(
		    err, ERR_INVALID, "parallel must be 1 to %d", PARALLEL_MAX);
		return NULL;
	}

	json_auto_t *team = json_pack("{s:s,s:s,s:o,s:[],s:I,s:[],s:{}}", "id",
	    id, "name", name, "lead",
	    json_is_null(lead) ? lead : require_agent(lead, err), "members",
	    "parallel", parallel, "types", "assign");
	if (team == NULL || add_members(team, unless_null(members), err) < 0 ||
	    add_types(team, unless_null(types), err) < 0 ||
	    add_entries(team, unless_null(assign),
		json_object_get(given, "id") ? before : NULL, err) < 0)
		return NULL;
	return json_incref(team);
}

void
team_drop_agent(json_t *team, const char *agent)
{
	json_t *members = json_object_get(team, "members"), *entry, *pick;
	const char *type, *level;

	if (json_get_equals(team, "lead", agent))
		json_object_set(team, "lead", json_null());
	for (size_t i = json_array_size(members); i-- > 0;)
		if (strcmp(json_string_value(json_array_get(members, i)),
			agent) == 0)
			json_array_remove(members, i);
	json_object_foreach (json_object_get(team, "assign"), type, entry)
		json_object_foreach (entry, level, pick)
			if (json_get_equals(pick, "profile", agent))
				json_object_del(pick, "profile");
}

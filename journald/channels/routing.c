#include <string.h>
#include <strings.h>

#include "common/json.h"
#include "common/platforms.h"
#include "journald/channels/routing.h"

/* A platform gives 15555550100 for what people write as +1 555-555-0100. */
static bool
is_id(const char *written, const char *id)
{
	if (*written != '+')
		return strcmp(written, id) == 0;
	for (written++; *written != '\0'; written++)
		if (strchr(" -.()", *written) == NULL && *written != *id++)
			return false;
	return *id == '\0';
}

static bool
lists(const json_t *object, const char *key, const char *id)
{
	const json_t *ids = json_object_get(object, key);

	for (size_t i = 0; i < json_array_size(ids); i++)
		if (is_id(json_string_value(json_array_get(ids, i)), id))
			return true;
	return false;
}

static bool
lists_username(const json_t *users, const char *username, bool needs_at)
{
	for (size_t i = 0; username != NULL && i < json_array_size(users);
	     i++) {
		const char *name = json_string_value(json_array_get(users, i));

		if ((*name == '@' || !needs_at) &&
		    strcasecmp(name + (*name == '@'), username) == 0)
			return true;
	}
	return false;
}

/* To Dash a bare name here is an id, and so it stays. */
static bool
denies(const json_t *object, const char *key, const struct caller *who)
{
	return lists(object, key, who->id) ||
	    lists_username(json_object_get(object, key), who->username, true);
}

static bool
names_sender(const json_t *rule, const struct caller *who)
{
	const json_t *condition = json_object_get(rule, "condition");

	return json_get_equals(condition, "type", "sender") &&
	    lists(condition, "ids", who->id);
}

static const json_t *
first_match(const json_t *config, const struct caller *who)
{
	const json_t *rule;
	size_t i;

	json_array_foreach (json_object_get(config, "routing"), i, rule) {
		const json_t *condition = json_object_get(rule, "condition");

		if (json_get_equals(condition, "type", "default") ||
		    names_sender(rule, who) ||
		    (json_get_equals(condition, "type", "group") &&
			lists(condition, "ids", who->chat)))
			return rule;
	}
	return NULL;
}

enum standing
routing_judge(
    const json_t *config, const struct caller *who, const char **agent)
{
	const struct platform *p = platform_find(
	    json_get_string(config, "adapter"));
	const json_t *users = json_object_get(config, "allowedUsers");
	const json_t *rule = first_match(config, who);
	const json_t *only = json_object_get(rule, "allowList");
	bool public = json_get_bool(config, "public");
	bool listed = who->accepted || lists(config, "allowedUsers", who->id) ||
	    (p->usernames && lists_username(users, who->username, false));

	if (denies(config, "globalDenyList", who))
		return STANDING_IGNORED;
	if (p->usernames && json_array_size(users) > 0 && !listed && !public)
		return STANDING_STRANGER;
	if (rule == NULL || denies(rule, "denyList", who) ||
	    (json_array_size(only) > 0 && !lists(rule, "allowList", who->id)))
		return STANDING_IGNORED;
	*agent = json_get_string(rule, "agentId");
	if (listed || json_array_size(only) > 0 || names_sender(rule, who))
		return STANDING_ALLOWED;
	return public ? STANDING_GUEST : STANDING_STRANGER;
}

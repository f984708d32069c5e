#include "journald/teams/routing.h"
#include "common/json.h"

static json_t *
type_with(const json_t *team, const char *key, const char *value)
{
	json_t *type;
	size_t i;

	json_array_foreach (json_object_get(team, "types"), i, type)
		if (json_get_equals(type, key, value))
			return type;
	return NULL;
}

json_t *
routing_type(const json_t *team, const char *given)
{
	return type_with(team, "id", given) ?: type_with(team, "name", given);
}

/* An empty hard pick is a gap, and does not fall back on the routine one. */
json_t *
routing_pick(const json_t *team, const char *type_id, bool hard)
{
	const json_t *entry = json_object_get(
	    json_object_get(team, "assign"), type_id);
	json_t *pick = (hard ? json_object_get(entry, "hard") : NULL) ?:
	    json_object_get(entry, "normal");
	const char *member = json_get_string(pick, "profile");

	return member != NULL &&
		json_lists(json_object_get(team, "members"), member) ?
	    pick :
	    NULL;
}

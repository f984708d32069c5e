#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/agent_config.h"
#include "journald/engines/models.h"
#include "journald/git.h"
#include "journald/mcp.h"
#include "journald/projects/settings.h"
#include "journald/services.h"
#include "journald/websearch.h"

/* A name that ends in "-" is that of a family, such as one for each server. */
static const struct {
	const char *name;
	service_fn *resolve;
} kinds[] = {
	{ "git", git_route },
	{ "model", models_route },
	{ "search", websearch_route },
	{ "mcp-", mcp_route },
};

json_t *
route_new(const char *url)
{
	return json_pack("{s:s,s:[],s:{},s:[ssss]}", "url", url, "keys",
	    "headers", "pass", "Accept", "Content-Type", "Content-Encoding",
	    "User-Agent");
}

void
route_add_key(json_t *route, const char *header, const char *prefix,
    const char *credential)
{
	json_array_append_new(json_object_get(route, "keys"),
	    json_pack("{s:s,s:s,s:s}", "header", header, "prefix", prefix,
		"credential", credential));
}

void
route_add_login(json_t *route, const char *user, const char *credential)
{
	json_array_append_new(json_object_get(route, "keys"),
	    json_pack("{s:s,s:s,s:s,s:s}", "header", "Authorization", "prefix",
		"Basic ", "credential", credential, "user", user));
}

void
route_add_provider(json_t *route, json_t *provider, const char *agent)
{
	json_object_update_new(route,
	    json_pack("{s:O,s:s}", "provider", provider, "agent", agent));
}

void
route_meter_take(json_t *route, json_t *model)
{
	json_object_set_new(
	    route, "meter", json_pack("{s:o*}", "model", model));
}

void
route_add_header(json_t *route, const char *header, const char *value)
{
	json_object_set_new(
	    json_object_get(route, "headers"), header, json_string(value));
}

void
route_pass_header(json_t *route, const char *pattern)
{
	json_array_append_new(
	    json_object_get(route, "pass"), json_string(pattern));
}

void
route_set_front(json_t *route, const char *address)
{
	json_object_set_new(route, "front", json_string(address));
}

json_t *
route_elsewhere(const char *url)
{
	return json_pack("{s:s}", "elsewhere", url);
}

/* Servers differ in what they decode, so doubtful spellings are refused. */
static bool
is_plain_path(const char *path)
{
	static const char *const doubtful[] = { "/./", "/../", "//", "\\", ";",
		"%2e", "%2f", "%5c", "%25", "%00" };
	char_auto *closed = xasprintf(
	    "%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/");

	for (size_t i = 0; i < nitems(doubtful); i++)
		if (strcasestr(closed, doubtful[i]) != NULL)
			return false;
	return true;
}

static bool
is_target(const char *target)
{
	for (const char *c = target; *c != '\0'; c++)
		if (*c <= ' ' || *c > '~' || *c == '#')
			return false;
	return *target == '/';
}

static json_t *
find_route(const char *name, struct service_request *r, struct error *err)
{
	for (size_t i = 0; i < nitems(kinds); i++) {
		size_t length = strlen(kinds[i].name);

		if (strncmp(name, kinds[i].name, length) != 0)
			continue;
		r->member = name + length;
		if ((kinds[i].name[length - 1] == '-') == (*r->member != '\0'))
			return kinds[i].resolve(r, err);
	}
	fail(err, ERR_NOT_FOUND, "there is no service named %.64s", name);
	return NULL;
}

int
service_resolve(struct request *req, struct error *err)
{
	struct service_request r = { 0 };
	const char *name, *target;
	json_int_t conversation;

	if (json_read(req->params, err, "{s:I,s:s,s:s,s:s}", "conversation",
		&conversation, "service", &name, "verb", &r.verb, "target",
		&target) < 0)
		return -1;

	size_t length = strcspn(target, "?");
	char_auto *path = xstrndup(target, length);
	if (!is_target(target) || !is_plain_path(path))
		return fail(err, ERR_INVALID,
		    "a service's path must be plain: no dot segments, and no "
		    "escaped dots or slashes");

	char_auto *between_turns = settings_config(conversation);
	stmt_auto *q = sql_bind(
	    "SELECT a.id, coalesce(l.config, ?) FROM conversation c"
	    " JOIN agent a ON a.id = c.agent"
	    " LEFT JOIN lease l ON l.conversation = c.key"
	    " WHERE c.key = ? AND c.deleted_at IS NULL"
	    " AND a.status != 'disabled'",
	    "si", between_turns, (int64_t)conversation);
	if (!sql_row(q))
		return fail(err, ERR_DENIED,
		    "the conversation is gone, or its agent is disabled");

	json_auto_t *config = agent_config_load(sql_text(q, 1));
	r.conversation = conversation;
	r.agent = sql_text(q, 0);
	r.config = config;
	r.path = path;
	r.query = target + length + (target[length] == '?');

	json_t *route = find_route(name, &r, err);
	return route != NULL ? reply_take(req, route) : -1;
}

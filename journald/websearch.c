#include <string.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/sql.h"
#include "journald/websearch.h"

#define BRAVE_URL "https://api.search.brave.com/res/v1/web"
#define BRAVE_KEY "brave-api-key:default"

/* So that a command cannot get round the agent's tools and rules. */
static bool
is_searching(int64_t conversation)
{
	return sql_number("SELECT 1 FROM lease JOIN open_call USING (turn)"
			  " WHERE conversation = ? AND name = 'web_search'"
			  " AND started",
	    "i", conversation);
}

static int
check(const struct service_request *r, struct error *err)
{
	if (strcmp(r->verb, "GET") != 0 || strcmp(r->path, "/") != 0)
		return fail(err, ERR_NOT_FOUND, "search takes only GET /");
	if (!is_searching(r->conversation))
		return fail(
		    err, ERR_DENIED, "search serves only the tool web_search");
	if (settings.search_engine == SEARCH_OFF ||
	    (settings.search_engine == SEARCH_SEARXNG &&
		*settings.search_url == '\0'))
		return fail(err, ERR_DENIED,
		    "web search is not set up. In the [search] section of "
		    "muster.conf, the user can set engine = searxng and its "
		    "url, or set engine = brave and run `muster credential "
		    "set " BRAVE_KEY "`");
	return 0;
}

json_t *
websearch_route(const struct service_request *r, struct error *err)
{
	bool brave = settings.search_engine == SEARCH_BRAVE;
	const char *base = *settings.search_url != '\0' ? settings.search_url :
							  BRAVE_URL;

	if (check(r, err) < 0)
		return NULL;

	char_auto *url = xasprintf("%s%ssearch?%s&%s", base,
	    base[strlen(base) - 1] == '/' ? "" : "/", r->query,
	    brave ? "text_decorations=false" : "format=json");
	json_t *route = route_new(url);
	if (brave)
		route_add_key(route, "X-Subscription-Token", "", BRAVE_KEY);
	return route;
}

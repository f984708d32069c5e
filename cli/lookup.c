#include <string.h>
#include <sys/param.h>

#include "cli/client.h"
#include "cli/lookup.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/id.h"
#include "common/json.h"

#define PAGE_ITEMS 100
#define UUID_LENGTH (sizeof(struct uuid) - 1)
#define CHILD_PREFIX "sub_"

json_t *
lookup_in(const json_t *array, const char *key, const char *value)
{
	json_t *item;
	size_t i;

	json_array_foreach (array, i, item)
		if (json_get_equals(item, key, value))
			return item;
	return NULL;
}

/* A new reference, if the object has the two strings that callers count on. */
static json_t *
with_strings(json_t *object, const char *a, const char *b, struct error *err)
{
	const char *value;

	if (json_read(object, err, "{s:s,s:s}", a, &value, b, &value) < 0)
		return NULL;
	return json_incref(object);
}

json_t *
lookup_agent(const char *word, struct error *err)
{
	json_auto_t *agents = client_get(err, "/agents");
	json_t *agent = lookup_in(agents, "name", word);

	if (agent != NULL || (agent = lookup_in(agents, "id", word)) != NULL)
		return with_strings(agent, "id", "name", err);
	if (agents != NULL)
		fail(err, ERR_NOT_FOUND,
		    "no agent is named '%s'; see 'muster agent list', or make "
		    "one with 'muster agent create'",
		    word);
	return NULL;
}

json_t *
lookup_provider(const char *name, struct error *err)
{
	json_auto_t *providers = client_get(err, "/api/v1/providers");
	json_t *provider = lookup_in(providers, "name", name);

	if (providers != NULL && provider == NULL)
		fail(err, ERR_NOT_FOUND,
		    "no provider is named '%s'; see 'muster provider list', or "
		    "add one with 'muster provider add'",
		    name);
	return json_incref(provider);
}

/* The page after previous, or the first. path already has a query. */
static json_t *
next_page(const char *path, const char *parameter, const json_t *previous,
    struct error *err)
{
	const char *cursor = json_get_string(previous, "nextCursor");
	char_auto *rest = cursor != NULL ?
	    client_path("&%s=%s", parameter, cursor) :
	    xstrdup("");
	char_auto *whole = xasprintf("%s%s", path, rest);

	return client_get_path(err, whole);
}

static bool
is_last(const json_t *page)
{
	return json_get_string(page, "nextCursor") == NULL ||
	    json_array_size(json_object_get(page, "items")) == 0;
}

static json_t *
read_pages(const char *path, size_t limit, struct error *err)
{
	json_auto_t *all = json_array(), *page = NULL;

	do {
		json_auto_t *previous = page;

		if ((page = next_page(path, "cursor", previous, err)) == NULL)
			return NULL;
		json_array_extend(all, json_object_get(page, "items"));
	} while (!is_last(page) && json_array_size(all) < limit);
	while (json_array_size(all) > limit)
		json_array_remove(all, json_array_size(all) - 1);
	return json_incref(all);
}

json_t *
lookup_conversations(const char *agent_id, size_t limit, struct error *err)
{
	buffer_auto *path = evbuffer_new();

	evbuffer_add_printf(
	    path, "/conversations?limit=%zu", MIN(limit, PAGE_ITEMS));
	client_add_parameter(path, "agentId", agent_id);

	char_auto *text = buffer_string(path);
	return read_pages(text, limit, err);
}

json_t *
lookup_views(const char *agent_id, const char *project, const char *archived,
    size_t limit, struct error *err)
{
	buffer_auto *path = evbuffer_new();

	evbuffer_add_printf(
	    path, "/api/v1/conversations?limit=%zu", MIN(limit, PAGE_ITEMS));
	client_add_parameter(path, "agentId", agent_id);
	client_add_parameter(path, "project", project);
	client_add_parameter(path, "archived", archived);

	char_auto *text = buffer_string(path);
	return read_pages(text, limit, err);
}

json_t *
lookup_messages(
    const char *conversation_id, json_int_t after, struct error *err)
{
	char_auto *route = client_path(
	    "/api/v1/conversations/%s/messages", conversation_id);
	json_auto_t *all = json_array(), *page = NULL;

	/* A follower usually lacks only the two messages of one turn. */
	int size = after > 0 ? 2 : PAGE_ITEMS;

	do {
		char_auto *path = xasprintf("%s?limit=%d", route, size);
		json_auto_t *previous = page;

		if ((page = next_page(path, "before", previous, err)) == NULL)
			return NULL;
		json_t *items = json_object_get(page, "items");
		for (size_t i = json_array_size(items); i > 0; i--) {
			json_t *message = json_array_get(items, i - 1);
			json_int_t ordinal = json_get_integer(
			    message, "ordinal");

			if (ordinal > after)
				json_array_insert(all, 0, message);
			if (ordinal <= after + 1)
				return json_incref(all);
		}
		size = PAGE_ITEMS;
	} while (!is_last(page) && json_array_size(all) < MESSAGES_MAX);
	return json_incref(all);
}

json_t *
lookup_turn(const char *conversation_id, const char *turn_id, struct error *err)
{
	char_auto *path = client_path(
	    "/conversations/%s/messages?limit=2", conversation_id);
	json_auto_t *page = NULL;

	do {
		json_auto_t *previous = page;

		if ((page = next_page(path, "before", previous, err)) == NULL)
			return NULL;

		json_t *message = lookup_in(
		    json_object_get(page, "items"), "turnId", turn_id);
		if (message != NULL)
			return json_incref(message);
	} while (!is_last(page));
	fail(err, ERR_NOT_FOUND, "the conversation has no turn %s", turn_id);
	return NULL;
}

static json_t *
no_conversation(const char *word, struct error *err)
{
	fail(err, ERR_NOT_FOUND,
	    "no conversation has the id '%s'; see 'muster conversation list'",
	    word);
	return NULL;
}

static json_t *
by_id(const char *id, struct error *err)
{
	json_auto_t *found = client_get(err, "/conversations/%s", id);

	if (found == NULL)
		return err->code == ERR_NOT_FOUND || err->code == ERR_INVALID ?
		    no_conversation(id, err) :
		    NULL;
	if (json_get_equals(found, "status", "deleted")) {
		fail(err, ERR_GONE, "conversation %s was deleted", id);
		return NULL;
	}
	return with_strings(found, "id", "agentId", err);
}

static json_t *
by_prefix(const char *prefix, struct error *err)
{
	json_auto_t *all = lookup_conversations(NULL, CONVERSATIONS_MAX, err);
	json_t *item, *found = NULL;
	size_t i;

	if (all == NULL)
		return NULL;
	json_array_foreach (all, i, item) {
		const char *id = json_get_string(item, "id");

		if (id == NULL || strncasecmp(id, prefix, strlen(prefix)) != 0)
			continue;
		if (found != NULL) {
			fail(err, ERR_CONFLICT,
			    "'%s' starts both %s and %s; give more of the id",
			    prefix, json_get_string(found, "id"), id);
			return NULL;
		}
		found = item;
	}
	return found != NULL ? with_strings(found, "id", "agentId", err) :
			       no_conversation(prefix, err);
}

/* Children are not listed, so only their whole ids can be looked up. */
json_t *
lookup_conversation(const char *word, struct error *err)
{
	/* As from an unset variable. It would be the start of any id. */
	if (*word == '\0') {
		fail(err, ERR_INVALID, "the conversation's id is empty");
		return NULL;
	}
	if (strlen(word) == UUID_LENGTH ||
	    strncmp(word, CHILD_PREFIX, strlen(CHILD_PREFIX)) == 0)
		return by_id(word, err);
	return by_prefix(word, err);
}

/* It must exist, or a value typed by mistake would be stored in the open. */
json_t *
lookup_secret(const char *value, struct error *err)
{
	const char *credential = strchr(value, '=');
	json_auto_t *stored = client_get(err, "/credentials");

	if (json_lists(stored, credential != NULL ? credential + 1 : value))
		return json_string(value);
	if (stored != NULL)
		fail(err, ERR_NOT_FOUND,
		    "a secret is given by its credential's name, and there is "
		    "no such credential; store the value first, with 'muster "
		    "credential set'");
	return NULL;
}

char *
lookup_start(
    const char *noun, const char *key, const char *start, struct error *err)
{
	json_auto_t *reply = client_get(err, "/api/v1/%ss", noun);
	const char *found = NULL;
	const json_t *item;
	size_t i, count = 0;

	json_array_foreach (json_object_get(reply, "items"), i, item) {
		const char *value = json_get_string(item, key) ?: "";

		if (*start != '\0' &&
		    strncmp(value, start, strlen(start)) == 0) {
			found = value;
			count++;
		}
	}
	if (count == 1)
		return xstrdup(found);
	if (reply != NULL)
		fail(err, ERR_NOT_FOUND,
		    "%s %s's %s starts with '%s'; see 'muster %s list'",
		    count == 0 ? "no" : "more than one", noun, key, start,
		    noun);
	return NULL;
}

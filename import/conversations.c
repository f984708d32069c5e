#include <string.h>
#include <sys/stat.h>

#include "common/alloc.h"
#include "import/channels.h"
#include "import/children.h"
#include "import/context.h"
#include "import/conversations.h"
#include "import/database.h"
#include "import/history.h"
#include "import/home.h"
#include "import/pages.h"
#include "import/records.h"
#include "import/values.h"

#define VERSION_DIGITS 32
#define ANCESTORS_MAX 64

struct search {
	json_t *agents, *channels;
	json_t *seen; /* ids, and for those without a row, AGENT/ID */
};

static bool
is_deleted(const json_t *row)
{
	return json_get_equals(row, "status", "deleted") ||
	    json_object_get(row, "deleted_at") != NULL;
}

/* It differs once Dash has added to the conversation, or changed it. */
static json_t *
version_of(const struct conversation *c, const json_t *news)
{
	query_auto *q = query("SELECT max(seq) AS seq FROM agent_stream_events"
			      " WHERE agent_id = ? AND conversation_id = ?",
	    c->agent_id, c->id, NULL);
	json_auto_t *last = NULL;
	struct stat session = { 0 };

	query_next(q, &last);
	if (c->session != NULL)
		fstatat(home_data, c->session, &session, 0);

	char_auto *facts = xasprintf("%lld %d %lld %zu %s %jd",
	    json_get_integer(c->row, "revision"), is_deleted(c->row),
	    json_get_integer(last, "seq"), json_array_size(news),
	    c->session ?: "", (intmax_t)session.st_size);
	char_auto *digest = digest_of(facts, VERSION_DIGITS);
	return json_string(digest);
}

static json_t *
details_of_row(const json_t *row)
{
	bool running = json_get_equals(row, "status", "running");
	int64_t created = time_of(row, "created_at", 0);
	int64_t updated = time_of(row, "updated_at", created);
	json_t *details = json_pack(
	    "{s:s*,s:s*,s:s*,s:s*,s:s*,s:s*,s:I,s:I,s:I}", "status",
	    is_deleted(row) ? "deleted" :
		running	    ? "interrupted" :
			      json_get_string(row, "status"),
	    "requestId", json_get_string(row, "create_request_id"), "agentName",
	    json_get_string(row, "agent_name_snapshot"), "title",
	    json_get_string(row, "title"), "owningIssueId",
	    json_get_string(row, "owning_issue_id"), "projectId",
	    json_get_string(row, "project_id"), "revision",
	    (json_get_integer(row, "revision") & INT32_MAX) +
		(!is_deleted(row) && (running || child_was_cut(row))),
	    "createdAt", created, "updatedAt", updated);

	if (is_deleted(row))
		json_object_update_new(details,
		    json_pack("{s:I,s:I}", "deletedAt",
			time_of(row, "deleted_at", updated), "lastSeq",
			json_get_integer(row, "last_seq")));
	return details;
}

static json_t *
details_of(struct conversation *c)
{
	if (c->row == NULL)
		return json_pack("{s:s,s:s,s:s,s:i,s:I,s:I}", "status", "idle",
		    "agentName", json_get_string(c->config, "name") ?: "",
		    "title", c->id, "revision", 1, "createdAt", c->first_at,
		    "updatedAt", c->last_at);

	json_t *details = details_of_row(c->row);
	if (c->preview != NULL)
		json_object_set(details, "preview", c->preview);
	if (json_get_equals(c->row, "kind", "subagent") && !is_deleted(c->row))
		json_object_set_new(details, "child", child_describe(c));
	return details;
}

static int
add_rows(struct conversation *c, const json_t *news, struct error *err)
{
	json_t *row;
	size_t i;

	if (is_deleted(c->row))
		return 0;
	if (history_add(c, err) < 0 || context_add(c, err) < 0)
		return -1;
	json_array_foreach (news, i, row)
		c->losses += !pages_add_take(json_incref(row));
	return 0;
}

/* id and kind are what it has in Muster. */
static void
emit(struct conversation *c, const char *id, const char *kind)
{
	json_auto_t *news = children_news(c);
	error_auto err = { 0 };

	c->searched = strcmp(kind, "user") == 0;
	emit_take(json_pack("{s:s,s:s,s:b,s:{s:s,s:s,s:s,s:o}}", "type",
	    "conversation", "name", c->id, "needsAgent",
	    !is_deleted(c->row) &&
		!json_get_equals(c->row, "status", "archived"),
	    "body", "id", id, "agentId", c->agent_id, "kind", kind, "version",
	    version_of(c, news)));

	int result = add_rows(c, news, &err);
	pages_flush();
	if (database_collect(&err) < 0 || result < 0)
		emit_failure("conversation", c->id, &err);
	else {
		json_t *details = details_of(c);

		emit_take(json_pack("{s:s,s:o,s:I}", "type", "finish", "body",
		    details, "losses", (json_int_t)c->losses));
	}
	json_decref(c->preview);
}

static bool
is_new(struct search *s, const char *key)
{
	return json_object_get(s->seen, key) == NULL &&
	    json_object_set_new(s->seen, key, json_true()) == 0;
}

static void
emit_row(struct search *s, const char *id, int depth)
{
	if (id == NULL || depth > ANCESTORS_MAX ||
	    json_object_get(s->seen, id) != NULL)
		return;

	query_auto *q = query(
	    "SELECT * FROM conversations WHERE id = ?", id, NULL);
	json_auto_t *row = NULL;
	if (!query_next(q, &row) || !is_new(s, id))
		return;
	emit_row(s, json_get_string(row, "parent_conversation_id"), depth + 1);

	const char *agent = json_get_string(row, "agent_id") ?: "";
	const char *kind = json_get_string(row, "kind") ?: "user";
	char_auto *hidden = xasprintf("%s/%s", agent, id);
	char_auto *session = is_deleted(row) ?
	    NULL :
	    context_find_session(
		json_get_string(row, "agent_name_snapshot") ?: "", id,
		strcmp(kind, "subagent") == 0);
	is_new(s, hidden);
	emit(&(struct conversation){ id, agent, row,
		 json_object_get(s->agents, agent), session, .preview = NULL },
	    id, kind);
}

static bool
is_first_sight(struct search *s, const char *agent, const char *id)
{
	char_auto *hidden = xasprintf("%s/%s", agent, id);

	return is_new(s, hidden);
}

/* A legacy client's turns leave entries and a session, but no row. */
static void
emit_legacy(
    struct search *s, const char *agent, const char *id, bool journalled)
{
	const json_t *config = json_object_get(s->agents, agent);
	char_auto *session = config != NULL ?
	    context_find_session(json_get_string(config, "name"), id, false) :
	    NULL;

	if (journalled || session != NULL)
		emit(&(struct conversation){ id, agent, NULL, config, session,
			 .preview = NULL },
		    id, "legacy");
}

/* Dash kept only its session, under the id CHANNEL:CHAT. */
static void
emit_chat(struct search *s, json_t *channel, const char *agent, const char *id)
{
	const json_t *config = json_object_get(s->agents, agent);
	char_auto *session = context_find_session(
	    json_get_string(config, "name"), id, false);
	char_auto *hidden = xasprintf("%s/%s", agent, id);
	char_auto *hex = digest_of(hidden, 32);
	char_auto *uuid = xasprintf("%.8s-%.4s-4%.3s-8%.3s-%.12s", hex, hex + 8,
	    hex + 13, hex + 17, hex + 20);
	struct conversation c = { id, agent, NULL, config, session,
		.preview = NULL };

	if (session == NULL)
		return;
	if (!channel_is_supported(channel)) {
		emit_omission("chat", id, "its channel is left out");
		return;
	}
	emit(&c, uuid, "user");
	channel_add_chat(channel, id, uuid, c.last_at);
}

/* Without the database, a session cannot be told from a legacy one. */
static void
emit_sessions(struct search *s, const char *agent, bool only_chats)
{
	char_auto *folder = xasprintf("sessions/%s",
	    json_get_string(json_object_get(s->agents, agent), "name"));
	json_auto_t *ids = home_list(folder);

	for (size_t i = 0; i < json_array_size(ids); i++) {
		const char *id = json_string_value(json_array_get(ids, i));
		json_t *channel = channel_of_chat(s->channels, id);

		/* An earlier agent of this name may have had that row. */
		if (json_object_get(s->seen, id) != NULL ||
		    !is_first_sight(s, agent, id))
			continue;
		if (channel != NULL)
			emit_chat(s, channel, agent, id);
		/* Without channels.json, neither can one with a colon. */
		else if (!only_chats &&
		    (s->channels != NULL || strchr(id, ':') == NULL))
			emit_legacy(s, agent, id, false);
	}
}

/* A name with a slash makes folders within folders. */
static bool
is_agents_folder(const struct search *s, const char *folder)
{
	const json_t *config;
	const char *id;

	json_object_foreach (s->agents, id, config) {
		const char *name = json_get_string(config, "name");
		char_auto *first = xstrndup(name, strcspn(name, "/"));

		if (strcmp(first, folder) == 0)
			return true;
	}
	return false;
}

static void
omit_sessions(const struct search *s, const char *agent_name)
{
	char_auto *folder = xasprintf("sessions/%s", agent_name);
	json_auto_t *ids = home_list(folder);

	for (size_t i = 0; i < json_array_size(ids); i++) {
		const char *id = json_string_value(json_array_get(ids, i));
		char_auto *path = xasprintf("%s/%s", folder, id);

		if (json_object_get(s->seen, id) == NULL)
			emit_omission(
			    "folder", path, "its agent is not in agents.json");
	}
}

/* Dash keeps the sessions of an agent that was deleted. */
static void
omit_ownerless(const struct search *s)
{
	json_auto_t *names = home_list("sessions");

	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));

		if (!is_agents_folder(s, name))
			omit_sessions(s, name);
	}
}

static json_t *
all_rows(const char *sql)
{
	query_auto *q = query(sql, NULL);
	json_t *rows = json_array(), *row = NULL;

	while (query_next(q, &row))
		json_array_append(rows, row);
	return rows;
}

static int
emit_database(struct search *s, struct error *err)
{
	if (database_open(err) < 0)
		return -1;

	json_auto_t *rows = all_rows(
	    "SELECT id FROM conversations ORDER BY created_at, rowid");
	int listed = database_collect(err);
	json_auto_t *journals = listed < 0 ?
	    NULL :
	    all_rows("SELECT DISTINCT agent_id, conversation_id"
		     " FROM agent_stream_events");
	int result = database_collect(err) < 0 ? -1 : listed;
	const json_t *row;
	size_t i;

	json_array_foreach (rows, i, row) {
		emit_row(s, json_get_string(row, "id"), 0);
		if (database_collect(err) < 0)
			result = -1;
	}
	json_array_foreach (result < 0 ? NULL : journals, i, row) {
		const char *agent = json_get_string(row, "agent_id") ?: "";
		const char *id = json_get_string(row, "conversation_id") ?: "";

		if (is_first_sight(s, agent, id))
			emit_legacy(s, agent, id, true);
	}
	return result;
}

void
conversations_emit(json_t *agents, json_t *channels)
{
	json_auto_t *seen = json_object();
	struct search s = { agents, channels, seen };
	error_auto err = { 0 };
	bool damaged = emit_database(&s, &err) < 0;
	const json_t *config;
	const char *agent;

	if (damaged)
		emit_failure("file", HOME_DATABASE, &err);
	database_close();
	json_object_foreach (agents, agent, config)
		emit_sessions(&s, agent, damaged);
	if (!damaged)
		omit_ownerless(&s);
}

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/conversations.h"
#include "journald/events.h"
#include "journald/peers.h"
#include "journald/projects/statistics.h"
#include "journald/projects/views.h"
#include "journald/requests.h"
#include "journald/surface/live.h"
#include "journald/surface/work.h"

#define SESSIONS_AT_RESET 200
#define NOTICES_MAX 256

/* {INSTANCE: how many rows had ever changed when it read} */
static json_t *readers;

static void
add_statistics(struct request *req, const char *id, int64_t key)
{
	json_object_set_new(
	    json_object_get(req->result, "stats"), id, statistics_load(key));
}

static void
add_session(struct request *req, const char *id)
{
	json_t *sessions = json_object_get(req->result, "sessions");
	error_auto gone = { 0 };
	struct conversation c;

	if (json_object_get(sessions, id) != NULL)
		return;
	if (conversation_find_live(id, &c, &gone) < 0) {
		json_object_set_new(sessions, id, json_null());
		json_object_set_new(
		    json_object_get(req->result, "stats"), id, json_null());
		return;
	}
	json_object_set_new(sessions, id, conversation_describe(c.key));
	add_statistics(req, id, c.key);
}

static void
add_everything(struct request *req)
{
	int64_t last = sql_number("SELECT max(id) FROM notice", "");
	stmt_auto *q = sql_bind(
	    "SELECT id FROM conversation c WHERE status != 'archived'"
	    " AND " CONVERSATION_IS_LISTED
	    " ORDER BY updated_at DESC, id DESC LIMIT ?",
	    "b", SESSIONS_AT_RESET);

	while (sql_row(q))
		add_session(req, sql_text(q, 0));
	reply_take(req,
	    json_pack("{s:b,s:I,s:I}", "reset", true, "reached", last, "struct",
		last));
}

/* Whatever is not about one conversation or one run is structure. */
static void
add_notice(
    struct request *req, int64_t number, const char *type, const char *id)
{
	json_t *changed = json_object_get(req->result, "changed");
	json_t *queues = json_object_get(req->result, "queues");
	char_auto *subject = xstrndup(type, strcspn(type, ":"));

	if (id != NULL)
		add_session(req, id);
	if (id != NULL && strcmp(subject, "queue") == 0 &&
	    !json_lists(queues, id))
		json_array_append_new(queues, json_string(id));
	if (id != NULL || strcmp(subject, "swarm") == 0)
		return;
	json_object_set_new(req->result, "struct", json_integer(number));
	if (!json_lists(changed, subject))
		json_array_append_new(changed, json_string(subject));
}

/* False if some have been trimmed away. */
static bool
add_notices(struct request *req, int64_t after)
{
	stmt_auto *q = sql_bind(
	    "SELECT id, body ->> 'type', body ->> 'conversationId' FROM notice"
	    " WHERE id > ? ORDER BY id LIMIT ?",
	    "ib", after, NOTICES_MAX);
	int count = 0;

	for (; sql_row(q); count++) {
		if (sqlite3_column_int64(q, 0) != after + 1)
			return false;
		add_notice(req, ++after, sql_text(q, 1) ?: "", sql_text(q, 2));
	}
	reply_take(req,
	    json_pack(
		"{s:I,s:b}", "reached", after, "more", count == NOTICES_MAX));
	return true;
}

/* Their texts may be long, so they are read only when the set has changed. */
static void
add_approvals(struct request *req)
{
	char_auto *mark = sql_string(
	    "SELECT count(*) || ' ' || total(key) || ' ' || total(turn)"
	    " FROM request INDEXED BY request_pending WHERE state = 'pending'",
	    "");
	json_auto_t *list = json_object();
	error_auto none = { 0 };
	json_t *item;
	size_t i;

	json_object_set_new(req->result, "asked", json_string(mark));
	if (json_get_equals(req->params, "asked", mark ?: "") &&
	    !json_get_bool(req->result, "reset"))
		return;
	request_list(&(struct request){ .result = list }, &none);

	json_t *approvals = json_object();
	json_array_foreach (json_object_get(list, "items"), i, item)
		json_object_set(approvals, json_get_string(item, "id"), item);
	json_object_set_new(req->result, "approvals", approvals);
}

static json_t *
locate_watched(const json_t *ids)
{
	json_t *found = json_array();
	const json_t *id;
	size_t i;

	json_array_foreach (ids, i, id) {
		error_auto gone = { 0 };
		struct conversation c;

		json_array_append_new(found,
		    conversation_find_live(
			json_string_value(id) ?: "", &c, &gone) < 0 ?
			json_null() :
			json_pack("[I,I]", c.key, events_last_seq(c.key)));
	}
	return found;
}

static void
await_change(int64_t instance)
{
	char_auto *key = xasprintf("%lld", (long long)instance);

	readers = readers ?: json_object();
	if (json_object_get(readers, key) == NULL)
		json_object_set_new(readers, key,
		    json_integer(sqlite3_total_changes64(sql_connection())));
}

int
live_read(struct request *req, struct error *err)
{
	const json_t *after = json_object_get(req->params, "after");
	const json_t *watch = json_object_get(req->params, "watch");
	json_t *work = work_describe(), *entry;
	const char *id;

	reply_take(req,
	    json_pack("{s:[],s:[],s:o,s:{},s:{},s:o}", "changed", "queues",
		"work", work, "stats", "sessions", "watched",
		locate_watched(watch)));
	if (after == NULL || !add_notices(req, json_integer_value(after)))
		add_everything(req);
	json_object_foreach (work, id, entry)
		if (json_get_bool(req->result, "reset"))
			add_session(req, id);
		else
			add_statistics(req, id,
			    sql_number(
				"SELECT key FROM conversation WHERE id = ?",
				"s", id));
	add_approvals(req);
	if (watch != NULL)
		await_change(req->from->instance);
	return 0;
}

void
live_committed(void)
{
	const char *instance;
	json_t *changes;
	void *next;

	json_object_foreach_safe (readers, next, instance, changes) {
		if (json_integer_value(changes) ==
		    sqlite3_total_changes64(sql_connection()))
			continue;

		json_auto_t *push = json_pack("{s:s}", "push", "live");
		peers_push(strtoll(instance, NULL, 10), push);
		json_object_del(readers, instance);
	}
}

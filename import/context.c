#include <sys/stat.h>

#include "common/alloc.h"
#include "import/context.h"
#include "import/database.h"
#include "import/home.h"
#include "import/pages.h"
#include "import/session.h"
#include "import/values.h"

/* A name starts with its time, which a copy keeps better than a file's own. */
static char *
latest_in(const char *folder)
{
	json_auto_t *names = home_list(folder);

	for (size_t i = json_array_size(names); i-- > 0;) {
		char_auto *path = xasprintf("%s/%s", folder,
		    json_string_value(json_array_get(names, i)));
		struct stat st;

		if (ends_with(path, ".jsonl") &&
		    (fstatat(home_data, path, &st, 0) < 0 || st.st_size > 0))
			return char_steal(&path);
	}
	return NULL;
}

char *
context_find_session(const char *agent_name, const char *id, bool child)
{
	char_auto *own = xasprintf("sessions/%s/%s", agent_name, id);
	char_auto *swarm = xasprintf("sessions/%s/.swarm", agent_name);
	char *found = latest_in(own);
	json_auto_t *runs = found == NULL && child ? home_list(swarm) : NULL;

	for (size_t i = 0; found == NULL && i < json_array_size(runs); i++) {
		char_auto *folder = xasprintf("%s/%s/%s", swarm,
		    json_string_value(json_array_get(runs, i)), id);

		found = latest_in(folder);
	}
	return found;
}

static bool
add_row(const struct conversation *c, json_t *entry, int64_t at)
{
	bool spoken = json_get_equals(entry, "type", "user") ||
	    json_get_equals(entry, "type", "assistant");

	return pages_add_take(json_pack("{s:s,s:I,s:b,s:O*,s:O}", "type",
	    "context", "at", at, "searched", spoken && c->searched, "through",
	    json_object_get(entry, "through"), "body", entry));
}

static bool
add_entry(json_t *entry, int64_t at, void *arg)
{
	struct conversation *c = arg;

	if (add_row(c, entry, at))
		return true;
	c->losses++;
	return json_object_del(entry, "images") == 0 && add_row(c, entry, at);
}

/* A "response" has all that the turn has said so far. */
static json_t *
reply_in_journal(const struct conversation *c, const char *turn)
{
	query_auto *q = query(
	    "WITH event AS (SELECT seq, payload -> 'event' AS e"
	    " FROM agent_stream_events WHERE agent_id = ?"
	    " AND conversation_id = ? AND msg_id = ? AND json_valid(payload)"
	    " ORDER BY seq) SELECT coalesce((SELECT nullif(e ->> 'content', '')"
	    " FROM event WHERE e ->> 'type' = 'response' ORDER BY seq DESC),"
	    " (SELECT group_concat(e ->> 'text', '') FROM event"
	    " WHERE e ->> 'type' = 'text_delta')) AS text",
	    c->agent_id, c->id, turn, NULL);
	json_auto_t *row = NULL;

	if (!query_next(q, &row) || json_get_string(row, "text") == NULL)
		return NULL;
	return json_pack("{s:s,s:[{s:s,s:O}]}", "type", "assistant", "blocks",
	    "type", "text", "text", json_object_get(row, "text"));
}

static json_t *
words_of_user(const json_t *row)
{
	json_t *entry = object_in(row, "content");
	json_t *images = json_object_get(entry, "images");

	for (size_t i = 0; i < json_array_size(images); i++)
		json_array_set_new(images, i,
		    image_of(json_array_get(images, i), "mediaType"));
	return entry;
}

static void
add_messages(struct conversation *c)
{
	query_auto *q = query("SELECT * FROM conversation_messages"
			      " WHERE conversation_id = ? ORDER BY ordinal",
	    c->id, NULL);
	json_auto_t *row = NULL;

	while (query_next(q, &row)) {
		json_auto_t *entry = json_get_equals(row, "role", "user") ?
		    words_of_user(row) :
		    reply_in_journal(c, json_get_string(row, "turn_id") ?: "");

		if (json_get_equals(entry, "type", "user") ||
		    json_get_equals(entry, "type", "assistant"))
			add_entry(entry, time_of(row, "created_at", 0), c);
	}
}

int
context_add(struct conversation *c, struct error *err)
{
	char_auto *text = c->session != NULL ?
	    home_text(c->session, SESSION_MAX, err) :
	    xstrdup("");

	if (text == NULL)
		return -1;

	struct session_summary s = session_read(text, add_entry, c);
	c->losses += s.damaged;
	c->first_at = c->first_at ?: s.first_at;
	c->last_at = c->last_at ?: s.last_at;
	if (s.entries == 0 && c->row != NULL)
		add_messages(c);
	return 0;
}

#include <string.h>
#include <unictype.h>
#include <unistr.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/agents.h"
#include "journald/calls.h"
#include "journald/notes.h"

/* The sizes are bytes. With these, a full index fits in one tool result. */
#define NOTES_MAX 200
#define NOTE_NAME_MAX 64
#define DESCRIPTION_MAX 240
#define CONTENT_MAX 16384

#define SUMMARY "name, description, updated_at AS updatedAt"

/* A name is also a part of a path, and an operand of a command. */
static bool
is_name(const char *name)
{
	const uint8_t *start = (const uint8_t *)name;
	ucs4_t c;

	for (const uint8_t *p = start, *next; (next = u8_next(&c, p)); p = next)
		if (!uc_is_general_category_withtable(c,
			UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_M |
			    UC_CATEGORY_MASK_N) &&
		    (p == start || strchr("-_. ", *p) == NULL))
			return false;
	return true;
}

/* The trimmed text of one of the input's members. */
static char *
read_text(const json_t *input, const char *key, size_t max, struct error *err)
{
	char_auto *text = text_trim(json_get_string(input, key) ?: "");

	if (*text != '\0' && strlen(text) <= max)
		return char_steal(&text);
	fail(err, ERR_INVALID, "%s must be text of 1 to %zu bytes", key, max);
	return NULL;
}

static int
store(const struct request *req, const char *name, const json_t *input,
    struct error *err)
{
	const char *agent = req->from->agent;
	char_auto *description = read_text(
	    input, "description", DESCRIPTION_MAX, err);
	char_auto *content = description != NULL ?
	    read_text(input, "content", CONTENT_MAX, err) :
	    NULL;

	if (content == NULL)
		return -1;
	if (!is_name(name))
		return fail(err, ERR_INVALID,
		    "name must start with a letter or digit, and hold only "
		    "those, blanks and - _ .");
	if (sql_number(
		"SELECT count(*) FROM note WHERE agent = ? AND name != ?", "ss",
		agent, name) >= NOTES_MAX)
		return fail(err, ERR_INVALID,
		    "you have %d notes, which is the limit; replace one, or "
		    "remove one with forget_memory",
		    NOTES_MAX);

	char_auto *line = text_preview(description, DESCRIPTION_MAX);
	sql_run("REPLACE INTO note VALUES (?, ?, ?, ?, ?)", "sssis", agent,
	    name, line, req->now, content);
	return 0;
}

static int
refuse_absent(const char *name, struct error *err)
{
	return fail(err, ERR_NOT_FOUND, "there is no note named '%s'", name);
}

static json_t *
load(const char *agent, const char *name, struct error *err)
{
	stmt_auto *q = sql_bind("SELECT " SUMMARY ", content FROM note"
				" WHERE agent = ? AND name = ?",
	    "ss", agent, name);

	if (sql_row(q))
		return sql_row_json(q);
	refuse_absent(name, err);
	return NULL;
}

static int
erase(const char *agent, const char *name, struct error *err)
{
	if (!sql_run("DELETE FROM note WHERE agent = ? AND name = ?", "ss",
		agent, name))
		return refuse_absent(name, err);
	return 0;
}

/* A line for each note, or NULL. */
static char *
index_of(const char *agent)
{
	return sql_string(
	    "SELECT group_concat('- ' || name || ': ' || description, char(10))"
	    " FROM (SELECT * FROM note WHERE agent = ? ORDER BY name)",
	    "s", agent);
}

json_t *
note_save(struct request *req, const struct tool_use *use, struct error *err)
{
	char_auto *name = read_text(use->input, "name", NOTE_NAME_MAX, err);
	bool known = sql_number(
	    "SELECT 1 FROM note WHERE agent = ? AND name = ?", "ss",
	    req->from->agent, name);

	if (name == NULL || store(req, name, use->input, err) < 0)
		return NULL;
	return call_result(
	    false, "%s the note '%s'.", known ? "Replaced" : "Saved", name);
}

json_t *
note_recall(struct request *req, const struct tool_use *use, struct error *err)
{
	if (text_blank(json_get_string(use->input, "name") ?: "")) {
		char_auto *index = index_of(req->from->agent);

		return call_result(false, "%s", index ?: "You have no notes.");
	}

	char_auto *name = read_text(use->input, "name", NOTE_NAME_MAX, err);
	json_auto_t *note = name != NULL ? load(req->from->agent, name, err) :
					   NULL;
	if (note == NULL)
		return NULL;
	return call_result(false, "%s (saved %.10s)\n\n%s",
	    json_get_string(note, "description"),
	    json_get_string(note, "updatedAt"),
	    json_get_string(note, "content"));
}

json_t *
note_forget(struct request *req, const struct tool_use *use, struct error *err)
{
	char_auto *name = read_text(use->input, "name", NOTE_NAME_MAX, err);

	if (name == NULL || erase(req->from->agent, name, err) < 0)
		return NULL;
	return call_result(false, "Forgot the note '%s'.", name);
}

int
note_list(struct request *req, struct error *err)
{
	const char *agent;

	if (json_read(req->params, err, "{s:s!}", "agentId", &agent) < 0 ||
	    agent_require(agent, err) < 0)
		return -1;

	stmt_auto *q = sql_bind("SELECT " SUMMARY
				" FROM note WHERE agent = ? ORDER BY name",
	    "s", agent);
	json_t *items = json_array();
	while (sql_row(q))
		json_array_append_new(items, sql_row_json(q));
	return reply_take(req, json_pack("{s:o}", "items", items));
}

static int
read_address(struct request *req, const char **agent, const char **name,
    struct error *err)
{
	if (json_read(req->params, err, "{s:s,s:s!}", "agentId", agent, "name",
		name) < 0)
		return -1;
	return agent_require(*agent, err);
}

int
note_get(struct request *req, struct error *err)
{
	const char *agent, *name;

	if (read_address(req, &agent, &name, err) < 0)
		return -1;

	json_t *note = load(agent, name, err);
	return note != NULL ? reply_take(req, note) : -1;
}

int
note_remove(struct request *req, struct error *err)
{
	const char *agent, *name;

	if (read_address(req, &agent, &name, err) < 0)
		return -1;
	return erase(agent, name, err);
}

void
notes_freeze_index(int64_t conversation)
{
	char_auto *agent = sql_string(
	    "SELECT agent FROM conversation WHERE key = ? AND kind != 'oneoff'",
	    "i", conversation);
	char_auto *index = index_of(agent);

	if (index != NULL)
		sql_run("REPLACE INTO note_index VALUES (?, ?)", "is",
		    conversation, index);
}

json_t *
notes_frozen_index(int64_t conversation)
{
	char_auto *index = sql_string(
	    "SELECT text FROM note_index WHERE conversation = ?", "i",
	    conversation);

	return json_string(index);
}

void
notes_remove_all(const char *agent)
{
	sql_run("DELETE FROM note WHERE agent = ?", "s", agent);
}

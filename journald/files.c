#include "journald/files.h"
#include "common/alloc.h"
#include "common/id.h"
#include "common/sql.h"
#include "journald/blobs.h"
#include "journald/conversations.h"
#include "journald/leases.h"
#include "journald/projects/archive.h"

/* In one conversation. */
#define COUNT_MAX 1000
#define TOTAL_MAX ((int64_t)1 << 30)

static int
insert(int64_t conversation, const char *id, const char *name, int64_t size,
    const struct part *content, struct error *err)
{
	if (sql_number("SELECT count(*) >= ? OR sum(size) + ? > ? FROM file"
		       " WHERE conversation = ?",
		"biii", COUNT_MAX, size, TOTAL_MAX, conversation))
		return fail(err, ERR_CONFLICT,
		    "a conversation holds %d files and 1 GiB; start another",
		    COUNT_MAX);
	sql_run("INSERT INTO file VALUES (?, ?, ?, ?, ?, ?)", "issip",
	    conversation, id, name, size, content);
	return 0;
}

char *
file_attach(int64_t conversation, const char *name, int64_t size,
    const struct part *content, struct error *err)
{
	struct uuid id = uuid_new();

	if (insert(conversation, id.text, name, size, content, err) < 0)
		return NULL;
	return file_entry(conversation, id.text, err);
}

int
file_store(struct request *req, struct error *err)
{
	struct uuid id = uuid_new();
	const char *named, *name;
	struct conversation c;
	json_int_t size;

	if (json_read(req->params, err, "{s:s,s:s,s:I!}", "conversationId",
		&named, "name", &name, "size", &size) < 0 ||
	    conversation_find_live(named, &c, err) < 0 ||
	    archive_refuse(c.key, err) < 0 || blobs_keep(req, c.key, err) < 0)
		return -1;
	if (req->nparts != 1)
		return fail(err, ERR_INVALID, "the file has no content");
	if (insert(c.key, id.text, name, size, &req->parts[0], err) < 0)
		return -1;
	return reply_take(req,
	    json_pack(
		"{s:s,s:s,s:I}", "id", id.text, "name", name, "size", size));
}

int
file_fetch(struct request *req, struct error *err)
{
	struct lease l;

	if (lease_check(req, req->from->instance, &l, err) < 0)
		return -1;

	stmt_auto *q = sql_bind(
	    "SELECT body, blob FROM file WHERE conversation = ? AND id = ?",
	    "is", l.conversation, json_get_string(req->params, "file"));
	if (!sql_row(q))
		return fail(err, ERR_NOT_FOUND, "an attached file is missing");

	struct part content = sql_part(q, 0);
	reply_part(req, &content);
	return 0;
}

char *
file_entry(int64_t conversation, const char *id, struct error *err)
{
	char *entry = sql_string(
	    "SELECT json_object('type', 'file', 'file', id, 'name', name,"
	    " 'size', size) FROM file WHERE conversation = ? AND id = ?",
	    "is", conversation, id);

	if (entry == NULL)
		fail(err, ERR_INVALID,
		    "files must be the ids of this conversation's uploads");
	return entry;
}

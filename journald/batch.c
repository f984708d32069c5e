#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/log.h"
#include "common/sql.h"
#include "journald/batch.h"
#include "journald/blobs.h"

/* What one transaction's calls share. */
struct run {
	int64_t now;
	json_t *hints;
	const struct error *refusal; /* set if nothing may be written */
};

static struct batch *
batch_new(const struct identity *from)
{
	struct batch *b = xcalloc(1, sizeof(*b));

	b->from = *from;
	b->answer = evbuffer_new();
	return b;
}

static void
add_call(struct batch *b, struct record *r)
{
	b->calls = xreallocarray(b->calls, b->ncalls + 1, sizeof(*b->calls));
	b->calls[b->ncalls++] = (struct batch_call){ *r,
		method_find(json_get_string(r->head, "method"), b->from.role) };
	json_object_del(r->head, "method");
	*r = (struct record){ 0 };
}

static int
read_calls(struct batch *b, const char *at, const char *end, struct error *err)
{
	record_auto r = { 0 };

	if (record_read(&at, end, &r, err) < 0)
		return -1;
	if ((b->number = json_get_integer(r.head, "batch")) <= 0)
		return fail(err, ERR_INVALID, "a batch has no number");
	while (at < end) {
		if (b->ncalls == BATCH_CALLS_MAX)
			return fail(err, ERR_INVALID, "a batch is too long");
		if (record_read(&at, end, &r, err) < 0)
			return -1;
		for (size_t i = 0; i < r.nparts; i++)
			if (r.parts[i].size > RECORD_MAX)
				return fail(
				    err, ERR_INVALID, "a part is too large");
		add_call(b, &r);
	}
	return 0;
}

struct batch *
batch_parse(const struct identity *from, const char *frame, size_t size,
    struct error *err)
{
	struct batch *b = batch_new(from);

	b->frame = memcpy(xmalloc(size), frame, size);
	if (read_calls(b, b->frame, b->frame + size, err) == 0)
		return b;
	batch_free(b);
	return NULL;
}

struct batch *
batch_own_take(const char *method, json_t *params)
{
	struct batch *b = batch_new(
	    &(struct identity){ .role = ROLE_JOURNALD });
	struct record r = { .head = params != NULL ? params : json_object() };

	json_object_set_new(r.head, "method", json_string(method));
	add_call(b, &r);
	return b;
}

void
batch_free(struct batch *b)
{
	for (size_t i = 0; i < b->ncalls; i++)
		record_clear(&b->calls[i].record);
	evbuffer_free(b->answer);
	free(b->calls);
	free(b->frame);
	free(b);
}

static bool
names_blobs(const struct record *r)
{
	for (size_t i = 0; i < r->nparts; i++)
		if (r->parts[i].blob)
			return true;
	return false;
}

/* Fails only if the disk did, which spoils the whole transaction. */
static int
invoke(const struct run *run, const struct batch_call *call,
    struct request *req, struct error *refused, struct error *err)
{
	bool writes = call->method->effect != EFFECT_READ;

	if (writes && run->refusal != NULL) {
		fail(refused, run->refusal->code, "%s", run->refusal->msg);
		return 0;
	}
	if (writes)
		sql_run("SAVEPOINT call", "");
	bool failed = call->method->run(req, refused) < 0;
	if (sql_collect(err) < 0) {
		if (err->code == ERR_STORAGE && run->refusal == NULL)
			return -1;
		log_info("%s failed: %s", call->method->name, err->msg);
		failed = fail(
		    refused, err->code, "the journal failed: %s", err->msg);
	}
	if (!failed)
		error_clear(refused);
	if (!writes)
		return 0;
	if (failed)
		sql_run("ROLLBACK TO call", "");
	sql_run("RELEASE call", "");
	/* A call's blobs come right before it, so any others are abandoned. */
	if (names_blobs(&call->record))
		blobs_drop_unkept(req->from->instance);
	return sql_collect(err);
}

static int
run_call(const struct run *run, struct batch *b, const struct batch_call *call,
    struct evbuffer *reply, struct error *err)
{
	json_auto_t *result = json_object();
	json_auto_t *hints = json_array();
	buffer_auto *parts = evbuffer_new();
	error_auto refused = { 0 };
	struct request req = { &b->from, run->now, call->record.head,
		call->record.parts, call->record.nparts, result, parts, hints };

	if (invoke(run, call, &req, &refused, err) < 0)
		return -1;
	if (refused.code != ERR_NONE) {
		record_set_error(result, &refused);
		b->refused++;
		buffer_clear(parts);
	} else
		json_array_extend(run->hints, hints);
	record_write_gathered(reply, result, parts);
	return 0;
}

/* If this batch has run before, gives the replies of its writes. */
static bool
load_replies(const struct batch *b, struct evbuffer *replies)
{
	stmt_auto *q = sql_bind("SELECT replies, NULL FROM sender"
				" WHERE instance = ? AND batch >= ?",
	    "ii", b->from.instance, b->number);

	if (!sql_row(q))
		return false;

	struct part stored = sql_part(q, 0);
	evbuffer_add(replies, stored.data, stored.size);
	return true;
}

static void
repeat_reply(struct evbuffer *replies, struct evbuffer *answer)
{
	struct part all = part_of_buffer(replies);
	const char *at = all.data;
	error_auto err = { 0 };
	record_auto r = { 0 };

	if (record_read(&at, all.data + all.size, &r, &err) == 0)
		evbuffer_remove_buffer(
		    replies, answer, (size_t)(at - all.data));
}

static int
run_batch(const struct run *run, struct batch *b, struct error *err)
{
	json_auto_t *ack = json_pack("{s:I}", "ack", b->number);
	buffer_auto *replies = evbuffer_new();
	buffer_auto *reply = evbuffer_new();
	bool resent = b->number > 0 && load_replies(b, replies);

	buffer_clear(b->answer);
	b->refused = 0;
	record_write(b->answer, ack, NULL, 0);
	for (size_t i = 0; i < b->ncalls; i++) {
		bool writes = b->calls[i].method->effect != EFFECT_READ;

		if (writes && resent) {
			repeat_reply(replies, b->answer);
			continue;
		}
		if (run_call(run, b, &b->calls[i], reply, err) < 0)
			return -1;

		struct part bytes = part_of_buffer(reply);
		evbuffer_add(b->answer, bytes.data, bytes.size);
		if (writes)
			evbuffer_add(replies, bytes.data, bytes.size);
		buffer_clear(reply);
	}

	struct part stored = part_of_buffer(replies);
	if (b->number > 0 && !resent && stored.size > 0 && run->refusal == NULL)
		sql_run("REPLACE INTO sender VALUES (?, ?, coalesce(?, ?))",
		    "iip", b->from.instance, b->number, &stored);
	return sql_collect(err);
}

static bool
needs_sync(struct batch **batches, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < batches[i]->ncalls; j++)
			if (batches[i]->calls[j].method->effect == EFFECT_SYNC)
				return true;
	return false;
}

int
batches_commit(struct batch **batches, size_t count, int64_t now,
    bool always_sync, json_t *hints, struct error *err)
{
	const struct run run = { now, hints, NULL };
	bool sync = always_sync || needs_sync(batches, count);
	int result = 0;

	/* This pragma acts when it is compiled, so it cannot be cached. */
	if (sync)
		sql_script("PRAGMA synchronous = FULL");
	sql_run("BEGIN", "");
	for (size_t i = 0; i < count && result == 0; i++)
		result = run_batch(&run, batches[i], err);
	if (result == 0) {
		sql_run("COMMIT", "");
		result = sql_collect(err);
	}
	if (!sqlite3_get_autocommit(sql_connection()))
		sql_run("ROLLBACK", "");
	if (sync)
		sql_script("PRAGMA synchronous = NORMAL");
	if (sql_collect(err) < 0)
		fatal("cannot end a transaction: %s", err->msg);
	return result;
}

void
batch_refuse_writes(struct batch *b, int64_t now, const struct error *why)
{
	json_auto_t *hints = json_array();
	error_auto err = { 0 };

	if (run_batch(&(struct run){ now, hints, why }, b, &err) < 0)
		fatal("cannot read the journal: %s", err.msg);
}

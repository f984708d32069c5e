/*
 * The requests for one terminal share one visit to it. Each has at most one
 * question out, and a stream asks for more only when its client has taken the
 * last, so a slow client holds one reply and delays nobody.
 */
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "api/paging.h"
#include "common/alloc.h"
#include "common/loop.h"
#include "common/terminals.h"
#include "common/visit.h"
#include "mgmtd/ndjson.h"
#include "mgmtd/terminals.h"

#define FRAME_MAX (TERMINAL_KEPT + 4096)
#define USERS_MAX 64
#define LINGER_MS 10000
#define ANSWER_MS 30000
#define OFFSET_MAX (1LL << 53)

struct user {
	TAILQ_ENTRY(user) entry;
	struct line *line;
	struct exchange *x;
	json_t *question;
	answer_fn *answered;
	enum {
		USER_READY,
		USER_ASKED,
		USER_SENDING,
		USER_CAUGHT_UP
	} state;
	bool streams, begun;
};

struct line {
	LIST_ENTRY(line) entry;
	char *id;
	struct visit *visit;
	bool attached;
	TAILQ_HEAD(, user) users;
	size_t count;
	struct timer *linger;
};

static LIST_HEAD(, line) lines;

static void
line_free(void *arg)
{
	struct line *l = arg;

	LIST_REMOVE(l, entry);
	visit_free(&l->visit);
	timer_free(&l->linger);
	free(l->id);
	free(l);
}

static void
leave(struct exchange *x)
{
	struct user *u = x->work;

	TAILQ_REMOVE(&u->line->users, u, entry);
	if (--u->line->count == 0)
		timer_start(u->line->linger, LINGER_MS);
	json_decref(u->question);
	free(u);
}

static void
ask(struct exchange *x)
{
	static json_int_t last_id;
	struct user *u = x->work;
	struct part input = part_of_buffer(
	    evhttp_request_get_input_buffer(x->req));

	u->state = u->line->attached ? USER_ASKED : USER_READY;
	if (!u->line->attached)
		return;
	json_object_set_new(u->question, "id", json_integer(++last_id));
	visit_send_take(u->line->visit, json_incref(u->question),
	    json_get_equals(u->question, "method", "terminal.write") ? &input :
								       NULL);
}

static void
on_attached(void *arg)
{
	struct line *l = arg;
	struct user *u;

	l->attached = true;
	visit_stay(l->visit);
	TAILQ_FOREACH (u, &l->users, entry)
		if (u->state != USER_SENDING)
			ask(u->x);
}

static void
on_record(const struct record *r, bool stored, void *arg)
{
	struct line *l = arg;
	error_auto err = { 0 };
	struct user *u;

	TAILQ_FOREACH (u, &l->users, entry)
		if (u->state == USER_CAUGHT_UP &&
		    json_get_bool(r->head, "news"))
			ask(u->x);
		else if (u->state == USER_ASKED &&
		    json_get_integer(u->question, "id") ==
			json_get_integer(r->head, "id"))
			break;
	if (u == NULL)
		return;
	if (record_get_error(r->head, &err) < 0)
		exchange_fail(u->x, 409, &err);
	else
		u->answered(u->x, r);
}

/* Input is never sent twice. */
static void
on_lost(void *arg)
{
	struct line *l = arg;
	error_auto err = { 0 };

	l->attached = false;
	fail(&err, ERR_UNAVAILABLE,
	    "the link to the terminal was lost; this may or may not have "
	    "reached it");
	for (struct user *u = TAILQ_FIRST(&l->users), *next; u; u = next) {
		next = TAILQ_NEXT(u, entry);
		if (!u->streams && u->state == USER_ASKED)
			exchange_fail(u->x, 0, &err);
	}
}

static void
end_with_exit(struct exchange *x, json_t *code, json_t *signal)
{
	ndjson_add_take(x,
	    json_pack("{s:s,s:o?,s:o?}", "type", "exit", "code", code, "signal",
		signal));
	exchange_end(x, 200);
}

static void
started(struct exchange *x, const struct record *r)
{
	exchange_reply_take(x, 201, json_incref(x->state));
}

static void
on_failed(const struct error *err, void *arg)
{
	struct line *l = arg;

	for (struct user *u = TAILQ_FIRST(&l->users), *next; u; u = next) {
		next = TAILQ_NEXT(u, entry);
		if (u->answered == started)
			journal_tell_take("terminal.close",
			    json_pack("{s:s,s:b}", "id", l->id, "start", true),
			    NULL, 0);
		if (u->begun && err->code == ERR_NOT_FOUND)
			end_with_exit(u->x, NULL, NULL);
		else
			exchange_fail(u->x, 0, err);
	}
	line_free(l);
}

static struct line *
line_open(const char *id, bool start)
{
	static const struct visit_handlers handlers = {
		.attached = on_attached,
		.record = on_record,
		.lost = on_lost,
		.failed = on_failed,
	};
	struct line *l;

	LIST_FOREACH (l, &lines, entry)
		if (strcmp(l->id, id) == 0)
			return l;
	l = xmalloc(sizeof(*l));
	*l = (struct line){ .id = xstrdup(id),
		.linger = timer_new(line_free, l),
		.visit = visit_start_take("terminal.visit",
		    json_pack("{s:s,s:b}", "id", id, "start", start), FRAME_MAX,
		    &handlers, l) };
	TAILQ_INIT(&l->users);
	LIST_INSERT_HEAD(&lines, l, entry);
	return l;
}

static void
overdue(struct exchange *x)
{
	exchange_fail(x, 0,
	    &(struct error){ ERR_UNAVAILABLE, "the terminal does not answer" });
}

/* NULL if the exchange has been refused. */
static struct user *
join_take(
    struct exchange *x, struct line *l, json_t *question, answer_fn *answered)
{
	error_auto err = { 0 };

	if (l->count == USERS_MAX) {
		json_decref(question);
		fail(&err, ERR_CONFLICT,
		    "a terminal takes %d requests and streams at once",
		    USERS_MAX);
		exchange_fail(x, 0, &err);
		return NULL;
	}

	struct user *u = xmalloc(sizeof(*u));
	*u = (struct user){
		.line = l, .x = x, .question = question, .answered = answered
	};
	TAILQ_INSERT_TAIL(&l->users, u, entry);
	l->count++;
	timer_stop(l->linger);
	x->work = u;
	x->cleanup = leave;
	exchange_after(x, ANSWER_MS, overdue);
	ask(x);
	return u;
}

static json_t *
read_from(json_int_t since)
{
	return json_pack(
	    "{s:s,s:I}", "method", "terminal.read", "since", since);
}

void
terminals_start(struct exchange *x, const struct record *reply)
{
	json_decref(x->state);
	x->state = json_incref(json_object_get(reply->head, "terminal"));
	join_take(x, line_open(json_get_string(x->state, "id"), true),
	    read_from(0), started);
}

void
terminals_create(struct exchange *x)
{
	exchange_ask_take(x, "terminal.create",
	    json_pack("{s:O}", "body", x->body), terminals_start);
}

void
terminals_list(struct exchange *x)
{
	static const char *const allowed[] = { "projectId", "conversationId",
		NULL };
	error_auto err = { 0 };
	json_t *query = exchange_query(x, allowed, &err);

	if (query == NULL)
		exchange_fail(x, 0, &err);
	else
		exchange_ask_take(x, "terminal.list",
		    json_pack("{s:o}", "site", query), exchange_reply_head);
}

/* Its toolbox may take a moment to go, and must not be used meanwhile. */
static void
closed(struct exchange *x, const struct record *reply)
{
	struct line *l;

	LIST_FOREACH (l, &lines, entry)
		if (strcmp(l->id, x->args[0]) == 0)
			break;
	if (l != NULL)
		on_failed(
		    &(struct error){ ERR_NOT_FOUND, "the terminal was closed" },
		    l);
	exchange_reply_ok(x, reply);
}

void
terminals_close(struct exchange *x)
{
	exchange_ask_take(
	    x, "terminal.close", json_pack("{s:s}", "id", x->args[0]), closed);
}

void
terminals_write(struct exchange *x)
{
	join_take(x, line_open(x->args[0], false),
	    json_pack("{s:s}", "method", "terminal.write"), exchange_reply_ok);
}

void
terminals_resize(struct exchange *x)
{
	error_auto err = { 0 };
	json_int_t cols, rows;

	if (json_read(x->body, &err, "{s:I,s:I!}", "cols", &cols, "rows",
		&rows) == 0 &&
	    (cols < 1 || cols > TERMINAL_SIDE_MAX || rows < 1 ||
		rows > TERMINAL_SIDE_MAX))
		fail(&err, ERR_INVALID, "cols and rows must be from 1 to %d",
		    TERMINAL_SIDE_MAX);
	if (err.code != ERR_NONE)
		exchange_fail(x, 0, &err);
	else
		join_take(x, line_open(x->args[0], false),
		    json_pack("{s:s,s:I,s:I}", "method", "terminal.resize",
			"cols", cols, "rows", rows),
		    exchange_reply_ok);
}

static void
send_lines(struct exchange *x)
{
	struct user *u = x->work;

	u->state = USER_SENDING;
	exchange_flush(x, ask);
}

static void
keep_alive(struct exchange *x)
{
	struct user *u = x->work;

	exchange_after(x, NDJSON_PING_MS, keep_alive);
	if (u->state == USER_SENDING)
		return;
	ndjson_add_ping(x);
	send_lines(x);
}

static json_t *
number_from(const json_t *head, const char *key)
{
	const json_t *value = json_object_get(head, key);

	return json_is_integer(value) ?
	    json_integer(json_integer_value(value) & 255) :
	    NULL;
}

static void
pass_output(struct exchange *x, const struct record *r)
{
	struct user *u = x->work;
	struct part bytes = r->nparts > 0 ? r->parts[0] : part_of_string("");
	json_int_t from = json_get_integer(r->head, "from") & (OFFSET_MAX - 1);
	json_int_t seq = from + (json_int_t)bytes.size;
	char_auto *data = base64_encode(
	    bytes.data, bytes.size, sodium_base64_VARIANT_ORIGINAL);

	if (!u->begun) {
		ndjson_begin(x);
		exchange_after(x, NDJSON_PING_MS, keep_alive);
		u->begun = true;
	}
	if (from != json_get_integer(u->question, "since"))
		ndjson_add_take(
		    x, json_pack("{s:s,s:I}", "type", "reset", "from", from));
	if (bytes.size > 0)
		ndjson_add_take(x,
		    json_pack("{s:s,s:I,s:I,s:s}", "type", "output", "from",
			from, "seq", seq, "data", data));
	json_object_set_new(u->question, "since", json_integer(seq));

	json_t *code = number_from(r->head, "code");
	json_t *signal = number_from(r->head, "signal");
	if (code != NULL || signal != NULL)
		end_with_exit(x, code, signal);
	else if (evbuffer_get_length(x->out) > 0)
		send_lines(x);
	else
		u->state = USER_CAUGHT_UP;
}

void
terminals_stream(struct exchange *x)
{
	static const char *const allowed[] = { "since", NULL };
	error_auto err = { 0 };
	json_auto_t *query = exchange_query(x, allowed, &err);
	json_int_t since = 0;

	if (query == NULL ||
	    paging_number(query, "since", 0, OFFSET_MAX, &since, &err) < 0) {
		exchange_fail(x, 0, &err);
		return;
	}

	struct user *u = join_take(
	    x, line_open(x->args[0], false), read_from(since), pass_output);
	if (u != NULL)
		u->streams = true;
}

void
terminals_end_streams(void)
{
	struct line *l;

	LIST_FOREACH (l, &lines, entry)
		for (struct user *u = TAILQ_FIRST(&l->users), *next; u;
		     u = next) {
			next = TAILQ_NEXT(u, entry);
			if (u->begun)
				exchange_end(u->x, 200);
		}
}

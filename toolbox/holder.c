#include <inttypes.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"
#include "common/log.h"
#include "toolbox/browse.h"
#include "toolbox/calls.h"
#include "toolbox/engine/feed.h"
#include "toolbox/engine/host.h"
#include "toolbox/holder.h"
#include "toolbox/pty.h"
#include "toolbox/redact.h"
#include "toolbox/secrets.h"
#include "toolbox/survey.h"

#define FRAME_MAX ((size_t)24 * 1024 * 1024)

/* A peer that asks for more while it leaves this much unread is cut off. */
#define BACKLOG_MAX ((size_t)64 * 1024 * 1024)

static struct link *holder;
static int64_t newest_epoch;
static void (*on_lost)(void);

static int
run(const struct record *r, struct error *err)
{
	json_int_t id, from = 0;
	const char *name;

	if (json_read(r->head, err, "{s:I,s:s,s?I}", "id", &id, "name", &name,
		"from", &from) < 0)
		return -1;
	if (id < 0 || from < 0)
		return fail(err, ERR_INVALID, "id or from is negative");
	if (link_backlog(holder) > BACKLOG_MAX)
		return fail(err, ERR_INVALID, "the peer is not reading");

	struct part input = r->nparts > 0 ? r->parts[0] : part_of_string("");
	calls_run(id, name, &input, (size_t)from);
	return 0;
}

static int
ack(const struct record *r, struct error *err)
{
	json_int_t id;

	if (json_read(r->head, err, "{s:I}", "id", &id) < 0)
		return -1;
	calls_forget(id);
	return 0;
}

static int
run_engine(const struct record *r, struct error *err)
{
	if (r->nparts != 1)
		return fail(err, ERR_INVALID, "a turn has no input");
	feed_report_to(NULL, 0);
	if (host_run(json_get_integer(r->head, "turn"), &r->parts[0], err) < 0)
		return -1;
	feed_report_to(holder, json_get_integer(r->head, "from"));
	return 0;
}

static int
ack_feed(const struct record *r, struct error *err)
{
	feed_forget(json_get_integer(r->head, "turn"),
	    json_get_integer(r->head, "through"));
	return 0;
}

static int
pass_order(const struct record *r, struct error *err)
{
	host_obey(json_get_integer(r->head, "turn"),
	    json_object_get(r->head, "order"));
	return 0;
}

/* For a toolbox that does nothing else, so its loop may wait. */
static int
survey(const struct record *r, struct error *err)
{
	json_auto_t *found = survey_workspace();
	char_auto *text = json_text(found);
	struct part part = part_of_string(text);

	redact(text, part.size, false);
	link_send_take(holder, json_object(), &part);
	return 0;
}

/* Fills in the one reply to a question, whose failure is the asker's affair. */
typedef int question_fn(const struct record *, json_t *head,
    struct evbuffer *bytes, struct error *);

static int
answer(question_fn *fn, const struct record *r)
{
	json_t *head = json_pack(
	    "{s:I}", "id", json_get_integer(r->head, "id"));
	buffer_auto *bytes = evbuffer_new();
	error_auto err = { 0 };

	if (fn(r, head, bytes, &err) < 0)
		record_set_error(head, &err);

	struct part part = part_of_buffer(bytes);
	link_send_take(holder, head, &part);
	return 0;
}

static const struct {
	const char *name;
	int (*run)(const struct record *, struct error *);
	question_fn *question;
} methods[] = {
	{ "run", .run = run },
	{ "ack", .run = ack },
	{ "survey", .run = survey },
	{ "browse", .question = browse },
	{ "terminal.read", .question = pty_read },
	{ "terminal.write", .question = pty_write },
	{ "terminal.resize", .question = pty_resize },
	{ "engine.run", .run = run_engine },
	{ "engine.ack", .run = ack_feed },
	{ "engine.order", .run = pass_order },
};

static void
on_closed(const struct error *err, void *arg)
{
	if (err->code == ERR_INVALID)
		log_info("link dropped epoch=%" PRId64 ": %s", newest_epoch,
		    err->msg);
	calls_report_to(NULL);
	feed_report_to(NULL, 0);
	link_free(&holder);
	on_lost();
}

static int
dispatch(const struct record *r, struct error *err)
{
	for (size_t i = 0; i < nitems(methods); i++)
		if (json_get_equals(r->head, "method", methods[i].name))
			return methods[i].run != NULL ?
			    methods[i].run(r, err) :
			    answer(methods[i].question, r);
	return fail(err, ERR_INVALID, "unknown method");
}

static void
on_record(const struct record *r, void *arg)
{
	error_auto err = { 0 };

	if (dispatch(r, &err) < 0)
		on_closed(&err, NULL);
}

void
holder_attach(int fd, int64_t epoch, void (*lost)(void))
{
	static const struct link_handlers handlers = {
		.record = on_record,
		.closed = on_closed,
	};

	if (epoch < newest_epoch) {
		close(fd);
		return;
	}
	newest_epoch = epoch;
	on_lost = lost;
	link_free(&holder);
	holder = link_open(fd, FRAME_MAX, &handlers, NULL);
	calls_report_to(holder);
	feed_report_to(NULL, 0);

	json_t *head = json_pack("{s:i}", "attached", LINK_VERSION);
	const struct error *problem = secrets_problem() ?: pty_problem();
	if (problem != NULL)
		record_set_error(head, problem);
	link_send_take(holder, head, NULL);
}

void
holder_announce(void)
{
	if (holder != NULL)
		link_send_take(holder, json_pack("{s:b}", "news", true), NULL);
}

bool
holder_attached(void)
{
	return holder != NULL;
}

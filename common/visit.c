#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "common/alloc.h"
#include "common/journal.h"
#include "common/json.h"
#include "common/link.h"
#include "common/loop.h"
#include "common/places.h"
#include "common/visit.h"

/* The request is a hint, which may be lost. */
#define ANSWER_MS 1000
#define AGAIN_MS 100
#define DEADLINE_MS 20000

struct visit {
	LIST_ENTRY(visit) entry;
	const char *method;
	json_t *params;
	size_t max;
	const struct visit_handlers *handlers;
	void *arg;
	struct call *call;
	struct link *link;
	bool attached;
	struct timer *again, *deadline;
};

static LIST_HEAD(, visit) visits;

static void
give_up(struct visit *v, const char *why)
{
	v->handlers->failed(
	    &(struct error){ ERR_UNAVAILABLE, (char *)why }, v->arg);
}

static void
asked(const struct record *reply, const struct error *err, void *arg)
{
	struct visit *v = arg;

	call_free(&v->call);
	if (err != NULL)
		v->handlers->failed(err, v->arg);
	else if (reply->nparts > 0)
		v->handlers->record(reply, true, v->arg);
	else if (v->link == NULL && !timer_running(v->again))
		timer_start(v->again, ANSWER_MS);
}

static void
ask(void *arg)
{
	struct visit *v = arg;

	call_free(&v->call);
	v->call = journal_call_take(
	    v->method, json_copy(v->params), NULL, 0, asked, v);
}

static void
time_out(void *arg)
{
	give_up(arg, "no sandbox has answered in 20 seconds");
}

struct visit *
visit_start_take(const char *method, json_t *params, size_t max,
    const struct visit_handlers *handlers, void *arg)
{
	static json_int_t last_request;
	struct visit *v = xmalloc(sizeof(*v));

	json_object_set_new(params, "request", json_integer(++last_request));
	*v = (struct visit){ .method = method,
		.params = params,
		.max = max,
		.handlers = handlers,
		.arg = arg,
		.again = timer_new(ask, v),
		.deadline = timer_new(time_out, v) };
	LIST_INSERT_HEAD(&visits, v, entry);
	timer_start(v->deadline, DEADLINE_MS);
	ask(v);
	return v;
}

void
visit_stay(struct visit *v)
{
	timer_stop(v->deadline);
}

void
visit_send_take(struct visit *v, json_t *head, const struct part *part)
{
	link_send_take(v->link, head, part);
}

void
visit_free(struct visit **vp)
{
	struct visit *v = *vp;

	if (v == NULL)
		return;
	*vp = NULL;
	LIST_REMOVE(v, entry);
	call_free(&v->call);
	link_free(&v->link);
	timer_free(&v->again);
	timer_free(&v->deadline);
	json_decref(v->params);
	free(v);
}

static void
on_record(const struct record *r, void *arg)
{
	struct visit *v = arg;
	error_auto err = { 0 };

	if (v->attached)
		v->handlers->record(r, false, v->arg);
	else if (record_get_error(r->head, &err) < 0)
		give_up(v, err.msg);
	else {
		v->attached = true;
		v->handlers->attached(v->arg);
	}
}

static void
drop_link(struct visit *v)
{
	bool was = v->attached;

	v->attached = false;
	link_free(&v->link);
	if (!timer_running(v->deadline))
		timer_start(v->deadline, DEADLINE_MS);
	if (was && v->handlers->lost != NULL)
		v->handlers->lost(v->arg);
}

static void
on_closed(const struct error *err, void *arg)
{
	struct visit *v = arg;

	timer_start(v->again, AGAIN_MS);
	drop_link(v);
}

/* A toolbox keeps only its newest link, and so we do. */
static void
replace_link(struct visit *v, int fd)
{
	static const struct link_handlers handlers = {
		.record = on_record,
		.closed = on_closed,
	};
	bool was = v->attached;

	timer_stop(v->again);
	link_free(&v->link);
	v->link = link_open(fd, v->max, &handlers, v);
	v->attached = false;
	if (was && v->handlers->lost != NULL)
		v->handlers->lost(v->arg);
}

bool
visit_offered(struct control_message *m)
{
	struct visit *v;

	if (strcmp(control_get(m, "part"), VISIT_PART) != 0)
		return false;
	LIST_FOREACH (v, &visits, entry)
		if (json_get_integer(v->params, "request") ==
		    control_number(m, "turn"))
			break;
	if (v == NULL)
		return true;
	if (m->fd >= 0 && v->handlers->socket != NULL)
		v->handlers->socket(fd_steal(&m->fd), v->arg);
	else if (m->fd >= 0)
		replace_link(v, fd_steal(&m->fd));
	else if (*control_get(m, "error") != '\0')
		give_up(v, control_get(m, "error"));
	else
		timer_start(v->again, AGAIN_MS);
	return true;
}

#include <stdlib.h>

#include "channeld/channels/courier.h"
#include "channeld/channels/delivery.h"
#include "channeld/channels/roster.h"
#include "common/alloc.h"
#include "common/journal.h"
#include "common/json.h"
#include "common/log.h"
#include "common/loop.h"

/* Each may hold a file. A chat has one at a time. */
#define JOBS_MAX 64
#define AGAIN_MS 1000

struct job {
	json_int_t key;
	struct delivery *delivery;
	json_t *report;
	struct call *call;
	struct timer *again;
};

static struct timer *next_take;
static struct call *taking;
static size_t jobs;
static bool allowed;
static bool missed; /* it was woken while it could not ask */

static void take(void *arg);

static void
plan_take(const json_t *reply)
{
	if (missed || json_object_get(reply, "waitMs") != NULL)
		timer_start(
		    next_take, missed ? 0 : json_get_integer(reply, "waitMs"));
}

static void send_report(void *arg);

/* The row stays taken until the journal has heard how it went. */
static void
reported(const struct record *reply, const struct error *err, void *arg)
{
	struct job *j = arg;

	call_free(&j->call);
	if (err != NULL) {
		if (err->code != ERR_STORAGE) {
			delivery_free(&j->delivery);
			json_object_update_new(j->report,
			    json_pack("{s:s,s:b}", "problem", err->msg, "final",
				true));
		}
		timer_start(j->again, AGAIN_MS);
		return;
	}
	delivery_free(&j->delivery);
	timer_free(&j->again);
	json_decref(j->report);
	free(j);
	jobs--;
	plan_take(reply->head);
}

static void
send_report(void *arg)
{
	struct job *j = arg;
	struct part parts[DELIVERY_PARTS_MAX];
	size_t count = j->delivery ? delivery_parts(j->delivery, parts) : 0;

	j->call = journal_call_take(
	    "outbox.report", json_copy(j->report), parts, count, reported, j);
}

static void
delivered(json_t *report, void *arg)
{
	struct job *j = arg;

	j->report = json_incref(report);
	json_object_set_new(report, "key", json_integer(j->key));
	send_report(j);
}

static void
begin(json_t *order, const struct part *body)
{
	json_t *connection = roster_connection(
	    json_get_string(order, "channel"));
	struct job *j = xmalloc(sizeof(*j));

	*j = (struct job){ json_get_integer(order, "key"),
		.again = timer_new(send_report, j) };
	jobs++;
	if (connection != NULL) {
		j->delivery = delivery_start(
		    connection, order, body, delivered, j);
		return;
	}

	json_auto_t *report = json_pack(
	    "{s:s}", "problem", "the channel is being changed");
	delivered(report, j);
}

/* A failure may be that of fetching a file, whose conversation was deleted. */
static void
taken(const struct record *reply, const struct error *err, void *arg)
{
	call_free(&taking);
	if (err != NULL) {
		timer_start(next_take, AGAIN_MS);
		return;
	}
	if (reply->nparts == 1)
		begin(json_object_get(reply->head, "job"), &reply->parts[0]);
	plan_take(reply->head);
}

static void
take(void *arg)
{
	missed = taking != NULL || jobs == JOBS_MAX;
	if (allowed && !missed)
		taking = journal_call_take(
		    "outbox.take", NULL, NULL, 0, taken, NULL);
}

void
courier_wake(void)
{
	if (allowed)
		take(NULL);
}

void
courier_allow(bool may)
{
	if (next_take == NULL)
		next_take = timer_new(take, NULL);
	allowed = may;
	courier_wake();
}

bool
courier_is_busy(void)
{
	return jobs > 0 || taking != NULL;
}

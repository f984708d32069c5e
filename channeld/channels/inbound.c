#include <stdlib.h>

#include "channeld/channels/inbound.h"
#include "common/alloc.h"
#include "common/journal.h"
#include "common/json.h"
#include "common/log.h"
#include "common/loop.h"

/* Several times the longest message that a platform carries. */
#define ARRIVAL_BYTES (RECORD_MAX / 2)

struct inbound {
	char *channel;
	json_t *arrivals;
	size_t next;
	struct call *call;
	struct timer *start;
	inbound_fn *done;
	void *arg;
};

static void store_page(void *arg);

static void
page_stored(const struct record *reply, const struct error *err, void *arg)
{
	struct inbound *in = arg;

	call_free(&in->call);
	if (err != NULL)
		in->done(err, in->arg);
	else
		store_page(in);
}

static void
store_page(void *arg)
{
	struct inbound *in = arg;
	json_auto_t *page = json_array();
	size_t total = 0;

	while (
	    in->next < json_array_size(in->arrivals) && total < ARRIVAL_BYTES) {
		json_t *arrival = json_array_get(in->arrivals, in->next++);
		size_t size = json_dumpb(arrival, NULL, 0, JSON_COMPACT);

		if (size > ARRIVAL_BYTES) {
			log_info("channel %s: a message of over %zu KiB is "
				 "passed over",
			    in->channel, ARRIVAL_BYTES >> 10);
			continue;
		}
		json_array_append(page, arrival);
		total += size;
	}
	if (total == 0)
		in->done(NULL, in->arg);
	else
		in->call = journal_call_take("channel.receive",
		    json_pack(
			"{s:s,s:O}", "channel", in->channel, "arrivals", page),
		    NULL, 0, page_stored, in);
}

struct inbound *
inbound_store_take(
    const char *channel, json_t *arrivals, inbound_fn *done, void *arg)
{
	struct inbound *in = xmalloc(sizeof(*in));

	*in = (struct inbound){ xstrdup(channel), arrivals,
		.start = timer_new(store_page, in), .done = done, .arg = arg };
	timer_start(in->start, 0);
	return in;
}

void
inbound_free(struct inbound **ip)
{
	struct inbound *in = *ip;

	if (in == NULL)
		return;
	*ip = NULL;
	call_free(&in->call);
	timer_free(&in->start);
	json_decref(in->arrivals);
	free(in->channel);
	free(in);
}

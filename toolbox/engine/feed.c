#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/engine/feed.h"
#include "toolbox/redact.h"

#define KEPT_MAX ((size_t)1024 * 1024)

struct item {
	STAILQ_ENTRY(item) entry;
	int64_t number;
	char *text;
};

static STAILQ_HEAD(, item) items = STAILQ_HEAD_INITIALIZER(items);
static int64_t current, last;
static size_t kept;
static uint64_t total;
static struct link *peer;
static void (*on_pressure)(bool);

static void
account(size_t now_kept)
{
	bool changed = (now_kept > KEPT_MAX) != (kept > KEPT_MAX);

	kept = now_kept;
	if (changed)
		on_pressure(kept > KEPT_MAX);
}

static void
report(const struct item *i)
{
	struct part text = part_of_string(i->text);

	link_send_take(peer,
	    json_pack("{s:I,s:I}", "turn", (json_int_t)current, "number",
		(json_int_t)i->number),
	    &text);
}

void
feed_forget(int64_t turn, int64_t through)
{
	struct item *i;

	while (turn == current && (i = STAILQ_FIRST(&items)) != NULL &&
	    i->number <= through) {
		STAILQ_REMOVE_HEAD(&items, entry);
		account(kept - strlen(i->text));
		free(i->text);
		free(i);
	}
}

void
feed_begin(int64_t turn, void (*pressed)(bool))
{
	on_pressure = pressed;
	feed_forget(current, last);
	current = turn;
	last = 0;
	total = 0;
}

uint64_t
feed_bytes(void)
{
	return total;
}

int64_t
feed_turn(void)
{
	return current;
}

void
feed_add_take(json_t *item)
{
	struct item *i = xmalloc(sizeof(*i));

	*i = (struct item){ .number = ++last, .text = json_text(item) };
	json_decref(item);
	redact(i->text, strlen(i->text), false);
	STAILQ_INSERT_TAIL(&items, i, entry);
	total += strlen(i->text);
	account(kept + strlen(i->text));
	if (peer != NULL)
		report(i);
}

void
feed_report_to(struct link *link, int64_t after)
{
	const struct item *i;

	peer = link;
	if (link == NULL)
		return;
	feed_forget(current, after);
	for (i = STAILQ_FIRST(&items); i != NULL; i = STAILQ_NEXT(i, entry))
		report(i);
}

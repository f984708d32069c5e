/*
 * A toolbox that no turn is using goes first. A turn can need several, though,
 * so all places may be held by turns that wait for one more. Only then does a
 * turn lose one of its own: it runs one call at a time, so none is in use.
 */
#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/places.h"
#include "common/sql.h"
#include "common/terminals.h"
#include "journald/eviction.h"

/* A turn that waits asks again several times within this. */
#define WAITING_MS 1000

/* p is the younger of the two. */
static const struct process *
cheaper(const struct process *best, const struct process *p)
{
	return best == NULL || (best->has_jobs && !p->has_jobs) ? p : best;
}

static bool
has_turn(const struct process *p)
{
	return sql_number("SELECT 1 FROM lease WHERE conversation = ?"
			  " AND holder IS NOT -1",
	    "s", p->owner);
}

const struct process *
eviction_choose(const char *wanted)
{
	char_auto *owner = xstrndup(wanted, strcspn(wanted, "."));
	const struct process *unused = NULL, *own = NULL;
	int64_t now = monotonic_ms();
	bool all_wait = true;
	struct process *p;

	TAILQ_FOREACH (p, &processes, entry) {
		if (p->role != ROLE_TOOLBOX ||
		    strcmp(p->owner, SURVEY_OWNER) == 0 ||
		    is_terminal_toolbox(p->name))
			continue;
		if (!has_turn(p)) {
			unused = cheaper(unused, p);
			if (!unused->has_jobs)
				break;
		} else if (strcmp(p->owner, owner) == 0) {
			own = cheaper(own, p);
			p->waits_until = now + WAITING_MS;
		}
		all_wait &= p->current && now < p->waits_until;
	}
	return unused ?: all_wait ? own : NULL;
}

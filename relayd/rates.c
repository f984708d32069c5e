#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "relayd/options.h"
#include "relayd/rates.h"

#define MICROS 1000000
#define PROOF_BURST 60 /* and then one a second */

struct account {
	int64_t key;
	int64_t clear_at[RATE_CONTROL +
	    1]; /* when all will have been paid for, in microseconds */
};

static void *accounts;

static int
compare(const void *a, const void *b)
{
	const struct account *x = a, *y = b;

	return (x->key > y->key) - (x->key < y->key);
}

static struct account *
account_of(int64_t key)
{
	struct account **found = tfind(
	    &(struct account){ .key = key }, &accounts, compare);

	if (found != NULL)
		return *found;

	struct account *a = xcalloc(1, sizeof(*a));
	a->key = key;
	if (tsearch(a, &accounts, compare) == NULL)
		abort();
	return a;
}

bool
rate_allows(enum rate rate, int64_t key, int64_t now_ms)
{
	int64_t cost = rate == RATE_PROOFS ? MICROS : MICROS / options.rate;
	int64_t burst = rate == RATE_PROOFS ? PROOF_BURST : 2 * options.rate;
	int64_t now = now_ms * 1000,
		*clear_at = &account_of(key)->clear_at[rate];
	int64_t owed = MAX(*clear_at - now, 0) + cost;

	if (owed > burst * cost)
		return false;
	*clear_at = now + owed;
	return true;
}

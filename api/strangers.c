#include <string.h>

#include "api/strangers.h"
#include "api/throttle.h"
#include "common/address.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/refusals.h"

#define WAITING_MAX 128

static struct throttle throttle;
static size_t waiting;

/* A reverse proxy adds the address that it sees at the end of the list. */
static json_t *
origin_of(const struct exchange *x)
{
	const char *hops = exchange_header(x, "X-Forwarded-For") ?: "";
	const char *last = strrchr(hops, ',') ?: hops;
	const struct sockaddr *from = evhttp_connection_get_addr(
	    evhttp_request_get_connection(x->req));

	if (from->sa_family == AF_UNIX)
		return json_string("the relay");

	struct in6_addr address = address_of_socket(from);
	char_auto *peer = address_text(&address);
	if (*settings.public_url == '\0' || x->visitor != NULL ||
	    !address_parse(last + strspn(last, ", "), &address))
		return json_string(peer);

	char_auto *client = address_text(&address);
	return json_sprintf("%s via %s", client, peer);
}

static void
report(const struct exchange *x, const char *action, const char *why)
{
	refusal_report_take(json_pack("{s:s,s:o,s:s}", "action", action,
	    "subject", origin_of(x), "detail", why));
}

void
stranger_misdirected(struct exchange *x)
{
	report(x, "any", "its Host or Origin is not allowed");
}

static void
stop_waiting(struct exchange *x)
{
	waiting--;
}

static void
turn_away(struct exchange *x)
{
	error_auto err = { 0 };

	fail(&err, ERR_DENIED,
	    "the token is wrong, and too many wrong ones have been sent");
	exchange_set_header(x, "Retry-After", "5");
	exchange_fail(x, 429, &err);
}

void
stranger_refuse(
    struct exchange *x, enum bearer wanted, bool offered, exchange_fn *refuse)
{
	int64_t wait = offered ? throttle_strike(&throttle, monotonic_ms()) : 0;

	report(x, bearer_name(wanted), offered ? "wrong token" : "no token");
	x->bearer = BEARER_NONE;
	if (wait == 0) {
		refuse(x);
		return;
	}
	exchange_set_header(x, "Connection", "close");
	if (waiting == WAITING_MAX) {
		turn_away(x);
		return;
	}
	waiting++;
	x->cleanup = stop_waiting;
	buffer_clear(evhttp_request_get_input_buffer(x->req));
	exchange_hold(x);
	exchange_after(x, wait, refuse);
}

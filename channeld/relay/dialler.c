#include <sodium.h>
#include <sys/param.h>

#include "api/dash.h"
#include "channeld/identity.h"
#include "channeld/relay/dial_token.h"
#include "channeld/relay/dialler.h"
#include "channeld/relay/tunnel.h"
#include "common/alloc.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/relay/claims.h"
#include "common/relay/place.h"

#define FIRST_WAIT_MS 1000
#define LONGEST_WAIT_MS 30000
#define STEADY_MS 5000
#define REREAD_MS 1000

static json_t
    *relay;	     /* {url, controlUrl?, address}, while it is ours to dial */
static json_t *told; /* the last report to the journal */
static struct call *reading;
static struct timer *reread, *redial, *upkeep;
static int64_t wait_ms, connected_at, steady_at;
static bool leaving, was_refused;

static json_t *
time_or_none(int64_t ms)
{
	return ms != 0 ? json_string(timestamp_of(ms).text) : NULL;
}

static void
report(const char *problem)
{
	json_auto_t *state = json_pack("{s:s,s:s*,s:o*,s:o*}", "state",
	    connected_at ? "connected" : "failing", "problem", problem,
	    "connectedAt", time_or_none(connected_at), "tokenExpiresAt",
	    time_or_none(dial_token_expiry()));

	if (leaving || json_equal(state, told))
		return;

	bool still_connected = json_equal(json_object_get(state, "connectedAt"),
	    json_object_get(told, "connectedAt"));
	log_info("relay: %s",
	    problem		?:
		still_connected ? "token renewed" :
				  "connected");
	json_decref(told);
	told = json_copy(state);
	journal_tell_take("relay.report", json_incref(state), NULL, 0);
}

/* Up to a fifth sooner, so that a relay's servers do not all return at once. */
static void
back_off(void)
{
	wait_ms = MIN(MAX(2 * wait_ms, FIRST_WAIT_MS), LONGEST_WAIT_MS);
	timer_start(
	    redial, wait_ms - randombytes_uniform((uint32_t)wait_ms / 5));
}

static void
on_opened(void)
{
	connected_at = now_ms();
	steady_at = monotonic_ms() + STEADY_MS;
	report(dial_token_problem());
}

static void dial(void);

static void
on_ended(bool refused, const char *why)
{
	if (connected_at != 0 && monotonic_ms() >= steady_at)
		wait_ms = 0;
	connected_at = 0;
	if (leaving)
		return;
	report(refused ? dial_token_problem() ?: why : why);
	if (refused)
		dial_token_refused();
	/* A second refusal in a row waits, even if the relay gives token after
	 * token. */
	if (!refused || was_refused || !dial_token_renew(dial))
		back_off();
	was_refused = refused;
}

/* After a renewal too, which a tunnel that is open has no need of. */
static void
dial(void)
{
	static const struct tunnel_handlers handlers = { on_opened, on_ended };
	const char *address = json_get_string(relay, "address");

	if (connected_at != 0)
		report(dial_token_problem());
	if (tunnel_exists() || timer_running(redial))
		return;
	if (dial_token() == NULL) {
		report(dial_token_problem() ?:
			"there is no token to dial with; give musterd "
			"--relay-token or --control-plane-url");
		back_off();
		return;
	}

	char_auto *proof = json_object_get(relay, "controlUrl") != NULL ?
	    identity_prove(address, AUDIENCE_DIAL) :
	    NULL;
	tunnel_dial(json_get_string(relay, "url"), address, dial_token(), proof,
	    &handlers);
}

static void
attempt(void *arg)
{
	if (!dial_token_renew(dial))
		dial();
}

/* It looks often, because timers do not follow the wall clock. */
static void
keep_token(void *arg)
{
	if (connected_at != 0)
		dial_token_renew(dial);
	timer_start(upkeep, settings.relay_renew_seconds * 1000);
}

static void
stop_dialling(void)
{
	timer_stop(redial);
	timer_stop(upkeep);
	dial_token_reset(NULL, false);
}

static void
follow_take(json_t *wanted)
{
	bool same = wanted == relay || json_equal(wanted, relay);

	json_decref(relay);
	relay = wanted;
	if (same)
		return;
	stop_dialling();
	tunnel_hang_up();
	json_decref(told);
	told = NULL;
	wait_ms = connected_at = 0;
	was_refused = false;
	if (relay == NULL)
		return;
	dial_token_reset(json_get_string(relay, "address"),
	    json_object_get(relay, "controlUrl") != NULL);
	attempt(NULL);
	keep_token(NULL);
}

/* Gives whether there is a relay that we do not hold. */
static bool
adopt(const struct record *reply, const struct error *err)
{
	const json_t *r = json_object_get(reply->head, "relay");
	const char *url = json_get_string(r, "url"),
		   *address = json_get_string(r, "address");
	bool held = json_get_bool(reply->head, "held");

	call_free(&reading);
	if (err != NULL) {
		timer_start(reread, REREAD_MS);
		return false;
	}

	char_auto *origin = url ?
	    xasprintf("https://%s", json_get_string(r, "host")) :
	    NULL;
	char_auto *zone = url ? place_zone(origin, address) : NULL;
	dash_note_relay(zone);
	follow_take(url != NULL && held ?
		json_pack("{s:s,s:s,s:s,s:s*}", "url", url, "address", address,
		    "host", json_get_string(r, "host"), "controlUrl",
		    json_get_string(r, "controlUrl")) :
		NULL);
	return url != NULL && !held;
}

static void
on_claimed(const struct record *reply, const struct error *err, void *arg)
{
	adopt(reply, err);
}

/* A claim is a write, which a server without a relay is spared. */
static void
on_read(const struct record *reply, const struct error *err, void *arg)
{
	if (adopt(reply, err) && !child_number("rehearsal"))
		reading = journal_call_take(
		    "relay.claim", NULL, NULL, 0, on_claimed, NULL);
}

static void
read_relay(void *arg)
{
	call_free(&reading);
	if (!leaving)
		reading = journal_call_take(
		    "relay.get", NULL, NULL, 0, on_read, NULL);
}

static void
prepare(void)
{
	if (reread != NULL)
		return;
	reread = timer_new(read_relay, NULL);
	redial = timer_new(attempt, NULL);
	upkeep = timer_new(keep_token, NULL);
}

void
dialler_refresh(void)
{
	prepare();
	read_relay(NULL);
}

void
dialler_leave(void)
{
	prepare();
	leaving = true;
	call_free(&reading);
	stop_dialling();
	tunnel_announce_leaving();
	journal_tell_take("relay.release", NULL, NULL, 0);
}

bool
dialler_is_busy(void)
{
	return tunnel_is_busy();
}

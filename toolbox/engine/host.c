#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/json.h"
#include "common/loop.h"
#include "common/text.h"
#include "toolbox/engine/feed.h"
#include "toolbox/engine/host.h"
#include "toolbox/engine/lead.h"
#include "toolbox/engine/program.h"
#include "toolbox/engine/render.h"
#include "toolbox/network.h"

#define STEER_MS 10000
#define RETRY_PATIENCE 5 /* times the usual, before it is suspected */
#define ID_BYTES 256
#define REASON_BYTES 2000
#define TEXT_BYTES ((size_t)32 * 1024)
#define CARDS_MAX 64

static struct {
	int64_t key, last_order;
	json_t *input; /* NULL once it has ended */
	bool sent, retrying, suspect, stopping;
	json_t *cards;	/* the ids of its open requests, as keys */
	json_t *steers; /* the texts of those not yet judged, by id */
} turn;

static struct {
	json_t *spec; /* that it was started with, less the session */
	bool ready;
	char *id, *told_id;
} session;

static struct timer *suspicion, *silence, *steering, *idleness;
static void (*on_rested)(void);
static bool pressed;

static void advance(void);

static void
suspect(bool is)
{
	if (is != turn.suspect)
		feed_add_take(
		    json_pack("{s:s,s:b}", "type", "suspect", "is", is));
	turn.suspect = is;
}

/* It may well be silent while it waits for a user, or for the journal. */
static void
heard(void)
{
	timer_stop(suspicion);
	timer_stop(silence);
	if (turn.input == NULL)
		return;
	suspect(false);
	if (pressed || json_object_size(turn.cards) > 0)
		return;
	timer_start(silence,
	    1000 *
		(turn.sent ? settings.engine_silence_seconds :
			     settings.engine_start_seconds));
	if (turn.sent)
		timer_start(suspicion,
		    1000 * settings.engine_suspect_seconds *
			(turn.retrying ? RETRY_PATIENCE : 1));
}

static void
judge_steer(const char *id, const char *outcome)
{
	if (id == NULL || json_object_get(turn.steers, id) == NULL)
		return;
	feed_add_take(json_pack(
	    "{s:s,s:s,s:s}", "type", "steer", "id", id, "outcome", outcome));
	json_object_del(turn.steers, id);
}

static void
judge_steers(void *arg)
{
	for (void *at; (at = json_object_iter(turn.steers)) != NULL;) {
		char_auto *id = xstrdup(json_object_iter_key(at));

		judge_steer(id, turn.sent ? "indeterminate" : "refused");
	}
}

/* Engines cannot resume a session that has had no turn. */
static void
tell_session(void)
{
	if (session.id == NULL || program.driver == NULL ||
	    strcmp(session.id, session.told_id ?: "") == 0 ||
	    !program.driver->has_session(&program.engine))
		return;
	free(session.told_id);
	session.told_id = xstrdup(session.id);
	feed_add_take(
	    json_pack("{s:s,s:s}", "type", "session", "id", session.id));
}

static void
end_turn(const json_t *end)
{
	char_auto *text = render_end(end);

	judge_steers(NULL);
	feed_add_take(json_pack("{s:s,s:s,s:o,s:o,s:b,s:b,s:O*,s:O*}", "type",
	    "end", "reason",
	    json_get_equals(end, "reason", "done")	      ? "done" :
		json_get_equals(end, "reason", "interrupted") ? "interrupted" :
								"error",
	    "text", render_fit(text, TEXT_BYTES), "error",
	    render_fit(json_get_string(end, "error"), 2 * REASON_BYTES),
	    "retryable", json_get_bool(end, "retryable"), "broken",
	    program.driver == NULL, "usage", json_object_get(end, "usage"),
	    "timing", json_object_get(end, "timing")));
	json_decref(turn.input);
	turn.input = NULL;
	heard();
	timer_start(idleness, 1000 * settings.engine_idle_seconds);
}

static void
stop(void *arg)
{
	session.ready = false;
	program_stop();
}

static void
give_up(const char *why)
{
	stop(NULL);
	if (turn.input == NULL)
		return;

	json_auto_t *end = json_pack("{s:s,s:s}", "reason",
	    turn.stopping ? "interrupted" : "error", "error", why);
	end_turn(end);
}

static void
on_silence(void *arg)
{
	char_auto *how = xasprintf(turn.sent ?
		"said nothing for %ld seconds (engines.silence_seconds)" :
		"was not ready in %ld seconds (engines.start_seconds)",
	    turn.sent ? settings.engine_silence_seconds :
			settings.engine_start_seconds);
	char_auto *why = program_explain(how);

	give_up(why);
}

static void
on_suspicion(void *arg)
{
	suspect(true);
}

static void
on_session(const json_t *event)
{
	const char *id = json_get_string(event, "sessionId");
	json_t *spec = json_object_get(turn.input, "spec");

	if (id != NULL && strlen(id) <= ID_BYTES) {
		free(session.id);
		session.id = xstrdup(id);
	}
	if (json_get_equals(event, "state", "ready")) {
		session.ready = true;
		advance();
	} else if (json_get_equals(event, "state", "lost") &&
	    json_object_del(spec, "session") == 0) {
		render_note(
		    "The engine has lost its session, and does not know "
		    "the messages above.");
		turn.sent = false;
		stop(NULL);
	} else if (!json_get_equals(event, "state", "starting"))
		give_up(
		    json_get_string(event, "error") ?: "it closed its session");
}

static void
open_card(json_t *event)
{
	const char *id = json_get_string(event, "id");
	json_auto_t *refusal = json_pack("{s:s}", "decision", "deny");
	json_t *options = json_array(), *option;
	size_t i;

	json_array_foreach (json_object_get(event, "options"), i, option)
		json_array_append_new(
		    options, render_fit(json_string_value(option), ID_BYTES));

	json_auto_t *card = json_pack("{s:s,s:s,s:b,s:o,s:o,s:o,s:O*}", "type",
	    "request", "id", id, "question",
	    json_get_equals(event, "kind", "question"), "tool",
	    render_fit(json_get_string(event, "tool") ?: "a tool", ID_BYTES),
	    "reason", render_fit(json_get_string(event, "reason"), TEXT_BYTES),
	    "options", options, "detail", json_object_get(event, "detail"));
	if (card == NULL)
		return;

	/* The user must be shown all that they allow. */
	if (turn.input == NULL || !turn.sent || turn.stopping ||
	    json_object_size(turn.cards) == CARDS_MAX ||
	    !json_is_shallow(card) ||
	    json_dumpb(card, NULL, 0, JSON_COMPACT) > RECORD_MAX / 2) {
		program.driver->respond(&program.engine, id, refusal);
		return;
	}
	render_event(event);
	json_object_set_new(turn.cards, id, json_true());
	feed_add_take(json_incref(card));
}

static void
close_card(const char *id)
{
	if (id != NULL && json_object_del(turn.cards, id) == 0)
		feed_add_take(
		    json_pack("{s:s,s:s}", "type", "withdrawn", "id", id));
}

static void
check_output(void)
{
	if (turn.input == NULL ||
	    feed_bytes() >> 20 < (uint64_t)settings.engine_output_mib)
		return;

	char_auto *why = xasprintf(
	    "it gave over %ld MiB in one turn (engines.output_mib)",
	    settings.engine_output_mib);
	give_up(why);
}

static void
on_turn_event(json_t *event)
{
	const char *id = json_get_string(event, "id");
	const char *outcome = json_get_string(event, "outcome");

	tell_session();
	turn.retrying = json_get_equals(event, "kind", "retry") &&
	    json_get_equals(event, "phase", "start");
	if (json_get_equals(event, "type", "turn/end"))
		end_turn(event);
	else if (json_get_equals(event, "type", "request/closed"))
		close_card(id);
	else if (json_get_equals(event, "type", "steer"))
		judge_steer(id, outcome ?: "indeterminate");
	else
		render_event(event);
}

static void
on_event(json_t *event)
{
	if (json_get_equals(event, "type", "lost"))
		give_up(json_get_string(event, "how") ?: "it was lost");
	else if (json_get_equals(event, "type", "session"))
		on_session(event);
	else if (json_get_equals(event, "type", "request/opened"))
		open_card(event);
	else if (turn.input != NULL && turn.sent)
		on_turn_event(event);
	check_output();
	if (turn.sent)
		heard();
}

static void
on_stopped(void)
{
	advance();
	on_rested();
}

static void
offer_steer(const char *id, const char *text)
{
	if (program.driver->steer == NULL || turn.stopping) {
		judge_steer(id, "refused");
		return;
	}
	program.driver->steer(&program.engine, id, text);
	timer_start(steering, STEER_MS);
}

static void
send_turn(void)
{
	const char *text = json_get_string(turn.input, "text"), *id;
	char_auto *trimmed = text_trim(text);
	json_auto_t *early = json_copy(turn.steers);
	json_t *steer;

	turn.sent = true;
	if (strcmp(trimmed, "/compact") == 0 && program.driver->compact != NULL)
		program.driver->compact(&program.engine);
	else
		program.driver->send_turn(&program.engine, text,
		    json_object_get(turn.input, "images"));
	json_object_foreach (early, id, steer)
		offer_steer(id, json_string_value(steer));
	heard();
}

static void
complete_spec(json_t *spec)
{
	char_auto *cwd = get_current_dir_name();
	json_t *provider = json_object_get(spec, "provider");
	char_auto *url = network_direct_url(
	    json_get_string(provider, "baseUrl") ?: "");

	json_object_set_new(provider, "baseUrl", json_string(url));
	json_object_update_new(spec,
	    json_pack("{s:s,s:s}", "home", getenv("HOME") ?: "/tmp", "cwd",
		cwd ?: "/"));
}

static bool
pass_call(json_t *call)
{
	if (turn.input == NULL || !turn.sent)
		return false;
	feed_add_take(json_incref(call));
	return true;
}

static int
start(json_t *given, struct error *err)
{
	static const struct program_handlers handlers = { on_event,
		on_stopped };
	json_t *tools = json_object_get(given, "leadTools");
	json_auto_t *spec = json_copy(given);

	json_object_del(spec, "leadTools");
	if (tools != NULL &&
	    json_object_set_new(
		spec, "mcp", lead_serve(tools, pass_call, err)) < 0)
		return -1;
	return program_start(spec, &handlers, err);
}

/* Brings the engine a step nearer to running the turn. */
static void
advance(void)
{
	json_t *spec = json_object_get(turn.input, "spec");
	json_auto_t *lasting = json_copy(spec);
	error_auto err = { 0 };

	if (turn.input == NULL || turn.sent)
		return;
	json_object_del(lasting, "session");
	if (!program_exists()) {
		json_decref(session.spec);
		session.spec = json_incref(lasting);
		if (start(spec, &err) < 0)
			give_up(err.msg);
	} else if (!json_equal(lasting, session.spec))
		stop(NULL);
	else if (session.ready)
		send_turn();
}

static void
on_pressure(bool is)
{
	pressed = is;
	program_pause(is);
	heard();
}

int
host_run(int64_t key, const struct part *text, struct error *err)
{
	json_t *spec;
	const char *said;

	if (key <= turn.key)
		return 0;

	json_auto_t *input = json_parse(text->data, text->size, err);
	if (input == NULL ||
	    json_read(input, err, "{s:o,s:s}", "spec", &spec, "text", &said) <
		0)
		return -1;
	if (turn.input != NULL)
		give_up("another turn began");
	json_decref(turn.cards);
	json_decref(turn.steers);
	turn = (typeof(turn)){ key, .cards = json_object(),
		.steers = json_object() };
	feed_begin(key, on_pressure);
	render_begin();
	complete_spec(spec);
	turn.input = json_incref(input);
	timer_stop(idleness);
	heard();
	advance();
	return 0;
}

static void
interrupt(void)
{
	json_auto_t *end = json_pack("{s:s}", "reason", "interrupted");

	turn.stopping = true;
	if (turn.sent)
		program.driver->interrupt_turn(&program.engine);
	else
		end_turn(end);
}

void
host_obey(int64_t key, const json_t *order)
{
	const char *id = json_get_string(order, "id") ?: "";
	const char *text = json_get_string(order, "text") ?: "";

	if (key != turn.key || turn.input == NULL ||
	    json_get_integer(order, "key") <= turn.last_order)
		return;
	turn.last_order = json_get_integer(order, "key");
	if (json_get_equals(order, "kind", "interrupt"))
		interrupt();
	else if (json_get_equals(order, "kind", "result"))
		lead_return(order);
	else if (json_get_equals(order, "kind", "steer")) {
		json_object_set_new(turn.steers, id, json_string(text));
		if (turn.sent)
			offer_steer(id, text);
	} else if (turn.sent && json_object_del(turn.cards, id) == 0) {
		program.driver->respond(
		    &program.engine, id, json_object_get(order, "answer"));
		heard();
	}
}

void
host_init(void (*rested)(void))
{
	on_rested = rested;
	suspicion = timer_new(on_suspicion, NULL);
	silence = timer_new(on_silence, NULL);
	steering = timer_new(judge_steers, NULL);
	idleness = timer_new(stop, NULL);
}

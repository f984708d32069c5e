/*
 * The real loop, turn and outbox, whose memory is thrown away at any moment and
 * built again from what was committed. The functions here take the place of
 * the turn's three links, and lead to turn_world.h.
 */
#include <sys/queue.h>

#include "agentd/attachment.h"
#include "agentd/model.h"
#include "agentd/turn.h"
#include "common/egress.h"
#include "tests/unit/agentd/turn_world.h"

#define TURNS 3
#define MOVES_MAX 100000

struct call {
	TAILQ_ENTRY(call) entry;
	const char *method;
	json_t *params, *parts;
	call_fn *done; /* NULL once nobody waits */
	void *arg;
	bool queued;
};

struct model_call {
	const json_t *context;
	model_fn *done;
	void *arg;
};

struct attachment {
	const struct attachment_handlers *handlers;
	void *arg;
	json_int_t instance, number;
	const json_t *running;
	bool wanted;
};

static enum {
	CRASH_NEVER,
	CRASH_EVERYWHERE, /* once at each moment of each step */
	CRASH_AT_RANDOM,  /* and hand over, too */
} crashes;

static TAILQ_HEAD(, call) calls = TAILQ_HEAD_INITIALIZER(calls);
static struct model_call *model;
static struct attachment *attachment;
static struct turn *turn;
static json_t *moments_passed;

struct call *
journal_call_take(const char *method, json_t *params, const struct part *parts,
    size_t nparts, call_fn *done, void *arg)
{
	struct call *c = xmalloc(sizeof(*c));

	*c = (struct call){
		.method = method, params, json_array(), done, arg, true
	};
	for (size_t i = 0; i < nparts; i++)
		json_array_append_new(c->parts,
		    json_loadb(parts[i].data, parts[i].size, 0, NULL));
	TAILQ_INSERT_TAIL(&calls, c, entry);
	return c;
}

void
journal_tell_take(
    const char *method, json_t *params, const struct part *parts, size_t nparts)
{
	require(false, "a turn without a workspace sent a survey's request");
}

size_t
journal_backlog(void)
{
	return 0;
}

void
egress_pause(bool paused)
{
}

void
journal_wake(void)
{
}

/* A call that is queued still reaches the journal. */
void
call_free(struct call **cp)
{
	struct call *c = *cp;

	*cp = NULL;
	if (c == NULL)
		return;
	c->done = NULL;
	if (c->queued)
		return;
	json_decref(c->params);
	json_decref(c->parts);
	free(c);
}

static void
dequeue(struct call *c)
{
	TAILQ_REMOVE(&calls, c, entry);
	c->queued = false;
	if (c->done == NULL)
		call_free(&c);
}

struct model_call *
model_call_start(const struct model_order *order, model_fn *done, void *arg)
{
	require(model == NULL, "two model calls are in flight");
	model = xmalloc(sizeof(*model));
	*model = (struct model_call){ order->context, done, arg };
	return model;
}

bool
model_call_rejected(const struct model_call *c)
{
	return false;
}

void
model_call_free(struct model_call **cp)
{
	free(*cp);
	*cp = model = NULL;
}

struct attachment *
attachment_new(json_int_t key, json_int_t epoch, struct outbox *outbox,
    const struct attachment_handlers *handlers, void *arg)
{
	attachment = xmalloc(sizeof(*attachment));
	*attachment = (struct attachment){ handlers, .arg = arg };
	return attachment;
}

void
attachment_free(struct attachment *a)
{
	free(a);
	attachment = NULL;
}

void
attachment_name(struct attachment *a, const char *part)
{
}

static bool
is_attached(const struct attachment *a)
{
	return a->instance != 0 && a->instance == world.toolbox;
}

json_int_t
attachment_need(struct attachment *a)
{
	a->wanted = !is_attached(a);
	return a->wanted ? 0 : a->instance;
}

void
attachment_offered(struct attachment *a, struct control_message *m)
{
}

void
attachment_run(struct attachment *a, json_int_t number, const json_t *call,
    json_int_t output)
{
	a->number = number;
	a->running = call;
}

void
attachment_follow_take(
    struct attachment *a, json_t *head, const struct part *input)
{
	require(false, "a native turn asked for an engine's feed");
}

void
attachment_tell_take(struct attachment *a, json_t *head)
{
	require(false, "a native turn sent an order to an engine");
}

void
attachment_cancel(struct attachment *a)
{
	a->instance = 0;
	a->running = NULL;
	a->wanted = false;
}

void
attachment_acknowledge(struct attachment *a)
{
	require(!is_attached(a) || a->running != NULL || a->number == 0 ||
		a->number != world.kept,
	    "the toolbox was told to forget a result that is not stored");
}

static void
over(void *arg)
{
	turn_free(turn);
	turn = NULL;
}

static bool
is_new(const char *moment)
{
	char_auto *key = xasprintf(
	    "%s %zu", moment, json_array_size(world.context));
	bool passed = json_get_bool(moments_passed, key);

	json_object_set(moments_passed, key, json_true());
	return !passed;
}

/* True if the agentd dies at this moment, with all that it has not sent. */
static bool
dies(const char *moment)
{
	if (crashes == CRASH_NEVER ||
	    !(crashes == CRASH_EVERYWHERE ? is_new(moment) : one_in(10)))
		return false;
	trace(moment, NULL);
	reached(moment);
	over(NULL);
	for (struct call *c; (c = TAILQ_FIRST(&calls)) != NULL;)
		dequeue(c);
	return true;
}

static void
answer(const struct call *c, json_t *head, const json_t *values)
{
	size_t count = json_array_size(values);
	struct part *parts = xcalloc(count, sizeof(*parts));

	for (size_t i = 0; i < count; i++)
		parts[i] = part_of_string(json_text(json_array_get(values, i)));
	c->done(&(struct record){ head, parts, count }, NULL, c->arg);
	for (size_t i = 0; i < count; i++)
		free((char *)parts[i].data);
	free(parts);
}

static void
move_journal(struct call *c)
{
	bool writes = strcmp(c->method, "lease.load") != 0;

	if (writes && dies("death before a commit"))
		return;

	json_auto_t *values = json_array();
	json_auto_t *head = world_journal(
	    c->method, c->params, c->parts, values);
	if (writes && dies("death after a commit"))
		return;

	bool awaited = c->done != NULL;
	dequeue(c);
	if (awaited)
		answer(c, head, values);
}

static void
move_model(void)
{
	json_auto_t *reply = world_model(model->context);

	if (!dies("death in a model call"))
		model->done(reply,
		    reply != NULL ? NULL :
				    &(struct error){ ERR_UPSTREAM, "refused" },
		    model->arg);
}

static void
move_attachment(struct attachment *a)
{
	a->instance = world_attach();
	if (dies("death while attaching"))
		return;
	a->wanted = false;
	if (a->instance != 0)
		a->handlers->attached(a->arg);
	else
		a->handlers->failed("there is no room", a->arg);
}

static void
move_tool(struct attachment *a)
{
	if (dies("death before a tool runs"))
		return;

	json_t *result = world_run(a->number, a->running);
	if (dies("death while a tool runs"))
		return;
	a->running = NULL;
	a->wanted = result == NULL;
	if (result != NULL)
		a->handlers->result(result, a->arg);
}

/* The one thing that the turn waits for happens. */
static void
move(void)
{
	if (turn == NULL)
		turn = turn_start(1, ++world.epoch, over, NULL);
	if (crashes == CRASH_AT_RANDOM && one_in(15))
		turn_hand_over(turn, one_in(2));
	if (!TAILQ_EMPTY(&calls))
		move_journal(TAILQ_FIRST(&calls));
	else if (model != NULL)
		move_model();
	else if (attachment->wanted)
		move_attachment(attachment);
	else if (attachment->running != NULL)
		move_tool(attachment);
	else
		violated("the turn waits for nothing");
}

static json_t *
converse(uint64_t seed)
{
	int moves = 0;

	world_begin(seed);
	for (int i = 0; i < TURNS; i++) {
		world_accept_turn();
		trace("a turn begins with", world.config);
		while (world.live || turn != NULL) {
			require(moves++ < MOVES_MAX, "the turn does not end");
			move();
		}
	}
	return world_end();
}

static void
require_same(const char *what, const json_t *calm, const json_t *crashed)
{
	for (size_t i = 0; i <= json_array_size(calm); i++) {
		json_t *a = json_array_get(calm, i);
		json_t *b = json_array_get(crashed, i);

		require(a == b || json_equal(a, b),
		    "%s %zu is %s, but after crashes %s", what, i, shown(a),
		    shown(b));
	}
}

static void
compare_with_a_calm_run(uint64_t seed, bool everywhere)
{
	json_auto_t *moments = moments_passed = json_object();

	crashes = CRASH_NEVER;

	json_auto_t *calm = converse(seed);
	crashes = everywhere ? CRASH_EVERYWHERE : CRASH_AT_RANDOM;

	json_auto_t *crashed = converse(seed);
	require_same(
	    "entry", json_array_get(calm, 0), json_array_get(crashed, 0));
	require_same(
	    "event", json_array_get(calm, 1), json_array_get(crashed, 1));
}

static void
run_crashing_everywhere(uint64_t seed)
{
	compare_with_a_calm_run(seed, true);
}

static void
run_crashing_at_random(uint64_t seed)
{
	compare_with_a_calm_run(seed, false);
}

static const char *const situations_wanted[] = { "death before a commit",
	"death after a commit", "death in a model call",
	"death while attaching", "death before a tool runs",
	"death while a tool runs", "a call rejoined", "a real result",
	"an unknown outcome", "a refused call", "no sandbox", "steering",
	"a follow-up", "an edited agent", "a provider's failure", "rounds",
	"token limit", "declined", NULL };

static void
a_crash_at_every_step_changes_nothing(void **state)
{
	assert_property(&(struct property){
	    run_crashing_everywhere, 20, situations_wanted });
}

static void
crashes_and_handovers_at_random_change_nothing(void **state)
{
	assert_property(&(struct property){
	    run_crashing_at_random, 60, situations_wanted });
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_crash_at_every_step_changes_nothing),
		cmocka_unit_test(
		    crashes_and_handovers_at_random_change_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

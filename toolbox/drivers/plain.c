/*
 * For a program that prints the common events itself, and reads each primitive
 * as a line. It is also the shortest example of a driver.
 */
#include "common/json.h"
#include "toolbox/engine/driver.h"

struct plain {
	bool prompted;
};

static int
launch(struct engine *e, struct launch *l, struct error *err)
{
	return 0;
}

static void
receive(struct engine *e, json_t *line)
{
	e->emit(json_incref(line));
}

static void
open_session(struct engine *e)
{
	e->write(json_pack("{s:s,s:O}", "type", "open", "spec", e->spec));
}

static void
send_turn(struct engine *e, const char *text, json_t *images)
{
	struct plain *p = e->state;

	p->prompted = true;
	e->write(json_pack(
	    "{s:s,s:s,s:O*}", "type", "turn", "text", text, "images", images));
}

static void
steer(struct engine *e, const char *id, const char *text)
{
	e->write(json_pack(
	    "{s:s,s:s,s:s}", "type", "steer", "id", id, "text", text));
}

static void
interrupt_turn(struct engine *e)
{
	e->write(json_pack("{s:s}", "type", "interrupt"));
}

static bool
respond(struct engine *e, const char *id, const json_t *answer)
{
	e->write(json_pack(
	    "{s:s,s:s,s:O}", "type", "respond", "id", id, "answer", answer));
	return true;
}

static bool
has_session(const struct engine *e)
{
	const struct plain *p = e->state;

	return p->prompted;
}

static void
dispose(struct engine *e)
{
}

const struct driver plain_driver = {
	.protocol = "plain",
	.state_size = sizeof(struct plain),
	.launch = launch,
	.receive = receive,
	.open_session = open_session,
	.send_turn = send_turn,
	.steer = steer,
	.interrupt_turn = interrupt_turn,
	.respond = respond,
	.has_session = has_session,
	.dispose = dispose,
};

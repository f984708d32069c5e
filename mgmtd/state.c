#include "mgmtd/state.h"
#include "api/lists.h"
#include "common/alloc.h"
#include "common/buffer.h"

static void
end_state(struct exchange *x)
{
	buffer_add_string(x->out, "}");
	exchange_end(x, 200);
}

static void
write_agents(struct exchange *x)
{
	buffer_add_string(x->out, ",\"agents\":");
	lists_write_take(
	    x, "agent.list", json_pack("{s:b}", "admin", true), end_state);
}

static void
write_projects(struct exchange *x)
{
	buffer_add_string(x->out, ",\"projects\":");
	lists_write_take(x, "project.list", json_object(), write_agents);
}

static void
write_teams(struct exchange *x, const struct record *reply)
{
	buffer_add_string(x->out, ",\"teams\":");
	json_write(x->out, json_object_get(reply->head, "items"));
	write_projects(x);
}

static void
write_terminals(struct exchange *x, const struct record *reply)
{
	buffer_add_string(x->out, ",\"terminals\":");
	json_write(x->out, json_object_get(reply->head, "items"));
	exchange_ask_take(x, "teams.get", NULL, write_teams);
}

/* struct is read first, so the records are at least as new as it says. */
static void
write_live(struct exchange *x, const struct record *reply)
{
	static const char *const members[] = { "struct", "work", "stats",
		"sessions", "approvals" };

	for (size_t i = 0; i < nitems(members); i++) {
		evbuffer_add_printf(
		    x->out, "%c\"%s\":", i > 0 ? ',' : '{', members[i]);
		json_write(x->out, json_object_get(reply->head, members[i]));
	}
	exchange_ask_take(x, "terminal.list", NULL, write_terminals);
}

void
state_get(struct exchange *x)
{
	exchange_set_header(x, "Cache-Control", "no-store");
	exchange_ask_take(x, "live.read", NULL, write_live);
}

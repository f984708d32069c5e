/*
 * A whole turn of the real agentd, whose toolboxes are hostile: the one that
 * surveys the workspace, an MCP server's, and the conversation's own. Each line
 * goes to the newest of them, once the agentd has nothing else to do:
 *
 *   HEAD		a record
 *   HEAD<tab>PART	a record with a part
 *   !BYTES		those bytes, unframed
 *   (empty)		the toolbox hangs up
 *
 * The functions here take the place of the journal, the supervisor and the
 * model.
 */
#include <endian.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agentd/attachment.h"
#include "agentd/model.h"
#include "agentd/outbox.h"
#include "agentd/provider/names.h"
#include "agentd/turn.h"
#include "common/child.h"
#include "common/egress.h"
#include "common/journal.h"
#include "common/log.h"
#include "common/visit.h"
#include "journald/children/toolset.h"
#include "tests/fuzz/support/context.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/time.h"

#define MOVES_MAX 20000

/* journald refuses a step with JSON that is deeper than SQLite reads. */
#define SQLITE_DEPTH_MAX 2000

static const char loaded[] =
    "{\"start\":1,\"stamped\":true,\"childModels\":[],\"config\":{"
    "\"model\":\"provider/model\",\"systemPrompt\":\"\",\"maxRounds\":5,"
    "\"tools\":[\"read\"],\"mcpServers\":[\"srv\"]}}";
static const char *const first_entries[] = {
	"{\"type\":\"user\",\"text\":\"Go.\"}",
	"{\"type\":\"file\",\"file\":\"f\",\"name\":\"a.txt\",\"size\":1}",
};
static const char calling_reply[] =
    "{\"type\":\"assistant\",\"stop\":\"tool_use\",\"usage\":{},\"blocks\":["
    "{\"type\":\"tool_call\",\"id\":\"a\",\"name\":\"read\",\"input\":{}},"
    "{\"type\":\"tool_call\",\"id\":\"b\",\"name\":\"srv__echo\",\"input\":{}},"
    "{\"type\":\"tool_call\",\"id\":\"c\",\"name\":\"agent\","
    "\"input\":{\"subagent_type\":\"helper\"}}]}";
static const char last_reply[] =
    "{\"type\":\"assistant\",\"stop\":\"end\",\"usage\":{},\"blocks\":[]}";
static const char child_result[] =
    "{\"type\":\"tool_result\",\"id\":\"c\",\"name\":\"agent\","
    "\"content\":\"Done.\",\"isError\":false}";

struct call {
	TAILQ_ENTRY(call) entry;
	const char *method;
	json_t *params;
	call_fn *done; /* NULL once nobody waits */
	void *arg;
	bool queued;
};

struct model_call {
	const json_t *context;
	model_fn *done;
	void *arg;
};

struct settings settings;

static TAILQ_HEAD(, call) calls = TAILQ_HEAD_INITIALIZER(calls);
static struct {
	struct part script;
	struct turn *turn;
	struct model_call *model;
	int toolbox; /* its end of the newest link, or -1 */
	int replies, results;
	bool finished;
} world;

void
log_info(const char *fmt, ...)
{
}

size_t
journal_backlog(void)
{
	return 0;
}

void
journal_wake(void)
{
}

void
egress_pause(bool paused)
{
}

static int
depth_of(json_t *value)
{
	int deepest = 0, depth;
	const char *key;
	json_t *inner;
	size_t i;

	json_array_foreach (value, i, inner)
		if ((depth = depth_of(inner)) > deepest)
			deepest = depth;
	json_object_foreach (value, key, inner)
		if ((depth = depth_of(inner)) > deepest)
			deepest = depth;
	return deepest + 1;
}

/* Clients are sent events as they are, and later turns load the entries. */
static void
check_stored(const struct part *part)
{
	json_auto_t *value = json_loadb(part->data, part->size, 0, NULL);

	require(json_get_string(value, "type") != NULL);
	require(depth_of(value) < SQLITE_DEPTH_MAX);
	if (json_get_equals(value, "type", "tool_result"))
		require(json_get_string(value, "content") != NULL &&
		    json_is_boolean(json_object_get(value, "isError")));
}

struct call *
journal_call_take(const char *method, json_t *params, const struct part *parts,
    size_t nparts, call_fn *done, void *arg)
{
	struct call *c = xmalloc(sizeof(*c));

	require(is_json(params));
	for (size_t i = 0; i < nparts && strstr(method, "step.") != NULL; i++)
		check_stored(&parts[i]);
	*c = (struct call){ .method = method, params, done, arg, true };
	TAILQ_INSERT_TAIL(&calls, c, entry);
	return c;
}

void
journal_tell_take(
    const char *method, json_t *params, const struct part *parts, size_t nparts)
{
	journal_call_take(method, params, parts, nparts, NULL, NULL);
}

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
	free(c);
}

struct model_call *
model_call_start(const struct model_order *order, model_fn *done, void *arg)
{
	world.model = xmalloc(sizeof(*world.model));
	*world.model = (struct model_call){ order->context, done, arg };
	return world.model;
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
	*cp = world.model = NULL;
}

/* Providers refuse a request with a tool that is malformed or repeated. */
static void
check_tools(const json_t *setup)
{
	json_auto_t *names = json_object();
	const json_t *tool;
	size_t i;

	json_array_foreach (json_object_get(setup, "tools"), i, tool) {
		const char *name = json_get_string(tool, "name");
		char_auto *mended = tool_name_mend(name);

		require(name != NULL && strcmp(name, mended) == 0);
		require(json_object_get(names, name) == NULL);
		require(json_get_string(tool, "description") != NULL);
		json_object_set(names, name, json_true());
	}
}

static void
answer_model(void)
{
	const json_t *entry;
	size_t i;

	if (world.replies++ > 0) {
		json_array_foreach (world.model->context, i, entry)
			check_tools(entry);
		require_usable_context(world.model->context);
	}

	json_auto_t *reply = json_loads(
	    world.replies == 1 ? calling_reply : last_reply, 0, NULL);

	world.model->done(reply, NULL, world.model->arg);
}

static void
hang_up(void)
{
	fd_closep(&world.toolbox);
	world.toolbox = -1;
}

/* The agentd may have dropped the link, so a failure is no fault. */
static void
transmit(const void *bytes, size_t size)
{
	send(world.toolbox, bytes, size, MSG_DONTWAIT);
}

static void
offer_toolbox(const char *part, json_int_t key)
{
	struct control_message *m = control_message("toolbox");
	int ends[2];

	control_put(m, "part", part);
	control_put_number(m, "turn", key);
	control_put_number(m, "epoch", 1);
	control_put_number(m, "instance", 1);
	hang_up();
	if (world.script.size > 0) {
		require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
		m->fd = ends[0];
		world.toolbox = ends[1];
		transmit("\0SP\0\0\x10\0", 8);
	} else
		control_put(m, "error", "the input has ended");
	if (*part == '\0')
		turn_toolbox_offered(world.turn, m);
	else if (!visit_offered(m))
		attachment_offered_named(m);
	control_message_free(m);
}

static void
send_line(struct part line)
{
	const char *tab = memchr(line.data, '\t', line.size);
	size_t size = tab != NULL ? (size_t)(tab - line.data) : line.size;
	buffer_auto *parts = evbuffer_new();
	buffer_auto *frame = evbuffer_new();

	if (line.size == 0) {
		hang_up();
		return;
	}
	if (*line.data == '!') {
		transmit(line.data + 1, line.size - 1);
		return;
	}
	if (tab != NULL)
		record_add_part(parts,
		    &(struct part){ tab + 1, .size = line.size - size - 1 });

	struct part list = part_of_buffer(parts);

	record_add_part(frame, &(struct part){ line.data, .size = size });
	record_add_part(frame, &list);

	uint64_t length = htobe64(evbuffer_get_length(frame));

	evbuffer_prepend(frame, &length, sizeof(length));
	evbuffer_prepend(frame, "\1", 1);
	transmit(buffer_bytes(frame), evbuffer_get_length(frame));
}

/* journald reads a type of sub-agent just as the survey has it. */
static void
check_spawn(const json_t *params)
{
	const json_t *type = json_object_get(params, "definition");
	json_auto_t *tools = toolset_choose(
	    type, json_object_get(params, "offered"));
	json_auto_t *types = toolset_types(type);

	require(json_get_integer(type, "maxTurns") < INT32_MAX);
	require(is_json(tools) && (types == NULL || is_json(types)));
}

static void
answer_journal(struct call *c)
{
	const char *method = c->method;
	json_auto_t *params = json_incref(c->params);
	json_auto_t *head = json_loads(
	    strcmp(method, "lease.load") == 0 ? loaded : "{}", 0, NULL);
	struct part parts[nitems(first_entries)];
	struct record reply = { head, parts, 0 };

	if (strcmp(method, "lease.load") == 0)
		for (size_t i = 0; i < nitems(first_entries); i++)
			parts[reply.nparts++] = part_of_string(
			    first_entries[i]);
	if (strcmp(method, "file.fetch") == 0)
		parts[reply.nparts++] = part_of_string("x");
	if (strcmp(method, "call.run") == 0) {
		check_spawn(params);
		parts[reply.nparts++] = part_of_string(child_result);
	}
	world.results += strcmp(method, "call.run") == 0 ||
	    json_get_string(params, "closes") != NULL;
	world.finished |= strcmp(method, "step.finish") == 0 &&
	    json_object_get(params, "failure") == NULL;

	TAILQ_REMOVE(&calls, c, entry);
	c->queued = false;
	if (c->done == NULL) {
		call_free(&c);
		return;
	}
	c->done(&reply, NULL, c->arg);
	if (strcmp(method, "survey.open") == 0)
		offer_toolbox("survey", json_get_integer(params, "request"));
	if (strcmp(method, "toolbox.open") == 0)
		offer_toolbox(json_get_string(params, "part") ?: "", 1);
}

static void
over(void *arg)
{
	turn_free(world.turn);
	world.turn = NULL;
}

static void
move(void)
{
	time_settle();
	outboxes_gather();
	if (!TAILQ_EMPTY(&calls))
		answer_journal(TAILQ_FIRST(&calls));
	else if (world.model != NULL)
		answer_model();
	else if (world.toolbox >= 0)
		send_line(next_line(&world.script));
	else
		require(time_skip());
}

void
fuzz(struct part input)
{
	memset(&world, 0, sizeof(world));
	world.script = input;
	world.toolbox = -1;
	world.turn = turn_start(1, 1, over, NULL);
	turn_stamped(world.turn, "stamp");
	for (int moves = 0; world.turn != NULL; moves++) {
		require(moves < MOVES_MAX);
		move();
	}
	hang_up();

	/* Whatever they said, each call has one result, and the turn ends. */
	require(world.finished && world.results == 3);
	require(TAILQ_EMPTY(&calls) && !time_skip());
}

/*
 * What journald reads that comes from outside, on a real database. Each line is
 * a name, a tab, and JSON: a client's body or channeld's parameters for one of
 * the methods below, or else a model's input for the tool of that name.
 */
#include <sodium.h>

#include "common/child.h"
#include "common/sql.h"
#include "journald/batch.h"
#include "journald/events.h"
#include "journald/methods.h"
#include "journald/processes.h"
#include "journald/schema.h"
#include "journald/server.h"
#include "tests/fuzz/support/fuzz.h"

#define LINES_MAX 8
#define START_MS 1000000
#define REPOSITORY "https://git.test/team/app"

static struct identity agentd = { ROLE_AGENTD, .instance = 1 };
static json_t *conversation, *lease, *types;
static uint64_t random_state;
static int64_t now;

/* The result, or NULL if it is refused. No input may make the SQL fail. */
static json_t *
call_take(enum role role, const char *method, json_t *params, const char *body)
{
	const struct identity other = { role, .instance = 2 };
	const struct part part = part_of_string(body ?: "");
	json_auto_t *result = json_object();
	json_auto_t *hints = json_array();
	buffer_auto *parts = evbuffer_new();
	error_auto err = { 0 };
	struct request req = { role == ROLE_AGENTD ? &agentd : &other, now,
		params, &part, body != NULL, result, parts, hints };

	require(params != NULL);
	sql_run("SAVEPOINT call", "");

	bool refused = method_find(method, role)->run(&req, &err) < 0;

	require(!refused || err.code != ERR_NONE);
	if (refused)
		sql_run("ROLLBACK TO call", "");
	sql_run("RELEASE call", "");
	require(sql_collect(&err) == 0);
	require(is_json(result) && is_json(hints));
	json_decref(params);
	return refused ? NULL : json_incref(result);
}

static void
must_take(enum role role, const char *method, json_t *params, const char *body)
{
	json_auto_t *result = call_take(role, method, params, body);

	require(result != NULL);
}

static json_t *
leased_take(json_t *params)
{
	json_object_update(params, lease);
	return params;
}

static void
begin_turn(const char *id)
{
	must_take(ROLE_CHANNELD, "turn.accept",
	    json_pack("{s:s,s:s,s:O}", "id", id, "agentId", agentd.agent,
		"conversationId", conversation),
	    "{\"type\":\"user\",\"text\":\"Caf\u00e9 deploys on "
	    "\u6771\u4eac\"}");

	json_auto_t *claim = call_take(
	    ROLE_AGENTD, "lease.claim", json_object(), NULL);

	json_decref(lease);
	lease = json_incref(
	    json_array_get(json_object_get(claim, "leases"), 0));
}

static void
create_agent(void)
{
	json_auto_t *created = call_take(ROLE_MGMTD, "agent.create",
	    json_pack("{s:b,s:{s:s,s:s,s:s,s:[{s:s}]}}", "admin", true, "body",
		"name", "first", "model", "demo/script", "systemPrompt", "",
		"gitRemotes", "url", REPOSITORY),
	    NULL);
	const char *id = json_get_string(
	    json_object_get(created, "agent"), "id");
	struct control_message *m = control_message("process");

	require(id != NULL && strlen(id) < sizeof(agentd.agent));
	memcpy(agentd.agent, id, strlen(id));
	control_put(m, "role", "agentd");
	control_put(m, "name", id);
	control_put(m, "state", "ready");
	control_put_number(m, "instance", agentd.instance);
	process_note(m);
	control_message_free(m);
}

static void
create_channel(void)
{
	must_take(ROLE_MGMTD, "channel.create",
	    json_pack("{s:{s:s,s:s,s:[s],s:[{s:{s:s},s:s}]}}", "body", "name",
		"home", "adapter", "telegram", "allowedUsers", "5", "routing",
		"condition", "type", "default", "agentId", agentd.agent),
	    NULL);
	must_take(ROLE_CHANNELD, "channel.claim", json_object(), NULL);
}

static void
fill_randomly(void *const bytes, const size_t size)
{
	unsigned char seed[randombytes_SEEDBYTES] = { 0 };

	random_state++;
	memcpy(seed, &random_state, sizeof(random_state));
	randombytes_buf_deterministic(bytes, size, seed);
}

static uint32_t
random_number(void)
{
	uint32_t number;

	fill_randomly(&number, sizeof(number));
	return number;
}

/* An agent, with one turn that can be searched and another that is live. */
static void
prepare(void)
{
	static randombytes_implementation repeatable = { .buf = fill_randomly,
		.random = random_number };
	error_auto err = { 0 };

	randombytes_set_implementation(&repeatable);
	settings_init(&settings);
	settings.search_engine = SEARCH_BRAVE;
	server = (struct server){ .boot = "boot", .data_dir = "/data" };
	require(sql_open(":memory:", true, &err) == 0);
	require(schema_prepare(NULL, &err) == 0);
	now = START_MS;
	create_agent();
	create_channel();

	json_auto_t *created = call_take(ROLE_MGMTD, "conversation.create",
	    json_pack("{s:{s:s,s:s}}", "body", "agentId", agentd.agent,
		"requestId", "first"),
	    NULL);

	conversation = json_incref(
	    json_object_get(json_object_get(created, "conversation"), "id"));
	begin_turn("over");
	must_take(ROLE_AGENTD, "step.finish", leased_take(json_object()), NULL);
	must_take(ROLE_MGMTD, "search.index", json_object(), NULL);
	begin_turn("live");
	types = json_pack("{s:[sss],s:{s:s,s:s}}", "offered", "read", "bash",
	    "agent", "definition", "name", "general-purpose", "prompt", "");
}

static void
run_tool(const char *name, json_t *input, size_t number)
{
	char_auto *id = xasprintf("call%zu", number);
	json_t *params = json_pack("{s:s,s:O}", "id", id, "input", input);

	must_take(ROLE_AGENTD, "step.commit",
	    leased_take(
		json_pack("{s:[{s:s,s:s}]}", "opens", "id", id, "name", name)),
	    NULL);
	json_object_update(params, types);
	must_take(ROLE_AGENTD, "call.run", leased_take(params), NULL);
}

/* A key goes to this address, so the tool must not be able to bend it. */
static void
resolve(json_t *request)
{
	json_t *params = json_copy(request);

	json_object_set_new(params, "conversation", json_integer(1));

	json_auto_t *route = call_take(
	    ROLE_EGRESSD, "service.resolve", params, NULL);
	const char *url = json_get_string(route, "url");

	if (url == NULL)
		return;
	require(is_one_line(url) && strpbrk(url, " #") == NULL);
	require(strncmp(url, "https://", 8) == 0 ||
	    strncmp(url, "http://", 7) == 0);
	require(
	    !strstr(url, "/../") || strchrnul(url, '?') < strstr(url, "/../"));
}

static void
receive(json_t *params)
{
	json_object_set_new(params, "channel", json_string("home"));
	json_decref(call_take(
	    ROLE_CHANNELD, "channel.receive", json_incref(params), NULL));
}

/* On the next job, once the platform's rates let it go. */
static void
report(json_t *params)
{
	now += 5000;

	json_auto_t *taken = call_take(
	    ROLE_CHANNELD, "outbox.take", json_object(), NULL);
	json_t *job = json_object_get(taken, "job");

	require(taken != NULL);
	require(job == NULL || is_text(json_get_string(job, "chat")));
	json_object_set(params, "key", json_object_get(job, "key"));
	json_decref(call_take(ROLE_CHANNELD, "outbox.report",
	    json_incref(params), "{\"type\":\"user\",\"text\":\"\"}"));
}

static json_t *
params_for(const char *method, json_t *body)
{
	if (strncmp(method, "import.", strlen("import.")) == 0) {
		json_object_set_new(body, "draft",
		    json_integer(sql_number(
			"SELECT key FROM conversation WHERE kind = 'draft'"
			" AND deleted_at IS NULL",
			"")));
		if (strcmp(method, "import.rows") != 0 &&
		    strcmp(method, "import.finish") != 0)
			json_object_del(body, "draft");
		return json_incref(body);
	}
	if (strcmp(method, "agent.create") == 0 ||
	    strcmp(method, "agent.update") == 0)
		return json_pack("{s:b,s:s,s:O}", "admin", true, "id",
		    agentd.agent, "body", body);
	if (strcmp(method, "mcp.put") == 0 ||
	    strcmp(method, "provider.put") == 0 ||
	    strcmp(method, "conversation.create") == 0)
		return json_pack("{s:O}", "body", body);
	if (strcmp(method, "schedule.add") == 0) {
		json_t *given = json_pack("{s:s}", "agentId", agentd.agent);

		json_object_update(given, body);
		return json_pack("{s:o}", "body", given);
	}
	if (strcmp(method, "search.page") == 0)
		return json_pack("{s:s*,s:i}", "query",
		    json_get_string(body, "query"), "limit", 5);
	return NULL;
}

static void
run_line(struct part line, size_t number)
{
	const char *tab = memchr(line.data, '\t', line.size);
	size_t size = tab != NULL ? (size_t)(tab - line.data) : line.size;
	const char *name = as_text((struct part){ line.data, .size = size });
	json_t *body = as_json(
	    (struct part){ line.data + size, .size = line.size - size });

	if (!json_is_object(body))
		return;

	json_t *params = params_for(name, body);

	if (params != NULL)
		json_decref(call_take(ROLE_MGMTD, name, params, NULL));
	else if (strcmp(name, "service.resolve") == 0)
		resolve(body);
	else if (strcmp(name, "channel.receive") == 0)
		receive(body);
	else if (strcmp(name, "outbox.report") == 0)
		report(body);
	else
		run_tool(name, body, number);
}

/* The whole input, as a frame from an agentd. */
static void
check_batch(struct part frame)
{
	error_auto err = { 0 };
	struct batch *b = batch_parse(&agentd, frame.data, frame.size, &err);

	require(b != NULL ? b->number > 0 : err.code == ERR_INVALID);
	if (b == NULL)
		return;
	for (size_t i = 0; i < b->ncalls; i++)
		require(b->calls[i].method->from & FROM_AGENTD ||
		    *b->calls[i].method->name == '\0');
	batch_free(b);
}

void
fuzz(struct part input)
{
	if (conversation == NULL)
		prepare();
	check_batch(input);
	random_state = UINT32_MAX;
	now = START_MS;
	events_init();
	sql_run("BEGIN", "");
	for (size_t i = 0; i < LINES_MAX && input.size > 0; i++)
		run_line(next_line(&input), i);

	/* What was accepted must not trouble the steps that read it later. */
	must_take(ROLE_AGENTD, "lease.load", leased_take(json_object()), NULL);
	must_take(ROLE_AGENTD, "step.finish", leased_take(json_object()), NULL);
	sql_run("ROLLBACK", "");
}

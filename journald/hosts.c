/*
 * A conversation's own hosts are its requests that were allowed. It shares them
 * with its sub-agents, whose questions the user answers in that conversation.
 */
#include <string.h>

#include "common/alloc.h"
#include "common/hosts.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/agent_config.h"
#include "journald/agents.h"
#include "journald/engines/catalog.h"
#include "journald/hosts.h"
#include "journald/processes.h"
#include "journald/projects/settings.h"
#include "journald/surface/terminals.h"

#define THIS_CONVERSATION "Allow for this conversation"
#define ALWAYS "Always"
#define PLAIN_BYTES \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

/* Of one turn, so that a loop over names cannot bury its user. */
#define PENDING_MAX 16
#define ASKED_MAX 256

const char *const host_consents[] = { THIS_CONVERSATION, ALWAYS, NULL };

struct visit {
	int64_t conversation;
	int64_t root; /* of its tree of sub-agents */
	int64_t turn; /* 0 if none is live */
	bool attended;
	json_t *config, *rules;
	char *agent; /* as a command names it */
	struct endpoint to;
	char *rule;
};

static void
visit_clear(struct visit *v)
{
	json_decref(v->config);
	json_decref(v->rules);
	free(v->agent);
	free(v->rule);
}

json_t *
hosts_listed(const json_t *config)
{
	json_t *rules = engine_hosts(config);

	json_array_extend(rules, json_object_get(config, "allowHosts"));
	return rules;
}

/* See common/terminals.h. It has no agent, and asks nobody. */
static int
visit_from_terminal(struct visit *v, int64_t key, struct error *err)
{
	v->rule = host_rule_for(&v->to);
	if ((v->config = terminal_config(key)) == NULL)
		return fail(err, ERR_DENIED, "the terminal was closed");
	v->rules = hosts_listed(v->config);
	return 0;
}

static int
visit_load(struct request *req, struct visit *v, struct error *err)
{
	json_int_t conversation;
	const char *to;

	if (json_read(req->params, err, "{s:I,s:s}", "conversation",
		&conversation, "to", &to) < 0 ||
	    endpoint_parse(to, 0, &v->to, err) < 0)
		return -1;
	if (conversation < 0)
		return visit_from_terminal(v, -conversation, err);
	v->conversation = conversation;
	v->root =
	    sql_number("SELECT root FROM child WHERE conversation = ?", "i", v->conversation) ?:
	    v->conversation;

	char_auto *between_turns = settings_config(conversation);
	stmt_auto *q = sql_bind(
	    "SELECT coalesce(l.config, ?), a.name, a.id, l.turn,"
	    " c.kind IN ('user', 'legacy', 'subagent') FROM conversation c"
	    " JOIN agent a ON a.id = c.agent"
	    " LEFT JOIN lease l ON l.conversation = c.key WHERE c.key = ?"
	    " AND c.deleted_at IS NULL AND a.status != 'disabled'",
	    "si", between_turns, v->conversation);
	if (!sql_row(q))
		return fail(err, ERR_DENIED,
		    "the conversation is gone, or its agent is disabled");

	const char *name = sql_text(q, 1);
	bool plain = *name != '-' && name[strspn(name, PLAIN_BYTES)] == '\0';
	v->config = agent_config_load(sql_text(q, 0));
	v->rules = hosts_listed(v->config);
	v->agent = xstrdup(plain ? name : sql_text(q, 2));
	v->turn = sqlite3_column_int64(q, 3);
	v->attended = v->turn != 0 && sqlite3_column_int(q, 4);
	v->rule = host_rule_for(&v->to);
	return 0;
}

static char *
with_remedy(const struct visit *v, const char *cause, const char *rule)
{
	if (v->agent == NULL)
		return xasprintf(
		    "%s. Open a terminal with --allow-host '%s'", cause, rule);
	return xasprintf("%s. The user can allow it with: "
			 "muster agent edit %s --allow-host '%s'",
	    cause, v->agent, rule);
}

static int
refuse(const struct visit *v, const char *cause, const char *rule,
    struct error *err)
{
	char_auto *why = with_remedy(v, cause, rule);

	return fail(err, ERR_DENIED, "%s", why);
}

static int
allow(struct request *req, const struct visit *v)
{
	return reply_take(req,
	    json_pack("{s:s,s:s*,s:O}", "verdict", "allowed", "agent", v->agent,
		"rules", v->rules));
}

static int
hold(struct request *req, const struct visit *v)
{
	char_auto *why = with_remedy(v,
	    "the host is not listed, and the user was asked but has not "
	    "answered",
	    v->rule);

	return reply_take(
	    req, json_pack("{s:s,s:s}", "verdict", "pending", "why", why));
}

static bool
has_asked_enough(int64_t conversation, int64_t turn)
{
	return sql_number(
	    "SELECT count(*) >= ? OR total(state = 'pending') >= ?"
	    " FROM request WHERE conversation = ? AND turn = ?"
	    " AND kind = 'host'",
	    "bbii", ASKED_MAX, PENDING_MAX, conversation, turn);
}

static void
open_request(struct request *req, const struct visit *v)
{
	json_auto_t *options = json_pack(
	    "[s,s,s]", THIS_CONVERSATION, ALWAYS, "Deny");
	json_auto_t *detail = json_pack(
	    "{s:s,s:i}", "host", v->to.host, "port", v->to.port);
	char_auto *text = xasprintf(
	    "Allow connections to %s? A tool wants its port %d.", v->to.host,
	    v->to.port);

	request_open(req,
	    &(struct question){ v->conversation, v->turn, "host", NULL, v->rule,
		text, options, detail, NULL });
}

/* A yes holds for one agent in a tree of conversations; a no, for the turn. */
static int
consult_user(
    struct request *req, const struct visit *v, bool ask, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT state, detail ->> 'reason' FROM request"
	    " WHERE conversation IN (SELECT key FROM conversation WHERE key IN"
	    " (SELECT ?1 UNION ALL SELECT conversation FROM child WHERE root = "
	    "?1)"
	    " AND agent = (SELECT agent FROM conversation WHERE key = ?4))"
	    " AND kind = 'host' AND subject = ?2"
	    " AND (state = 'allowed' OR turn = ?3)"
	    " ORDER BY turn = ?3 AND state != 'pending' DESC,"
	    " state = 'allowed' DESC, key DESC",
	    "isii", v->root, v->rule, v->turn, v->conversation);
	const char *state = sql_row(q) ? sql_text(q, 0) : "";

	if (strcmp(state, "allowed") == 0)
		return allow(req, v);
	if (strcmp(state, "pending") == 0)
		return hold(req, v);
	if (*state != '\0') {
		const char *reason = sql_text(q, 1);
		char_auto *cause = xasprintf("the user denied it%s%s",
		    reason != NULL ? ": " : "", reason ?: "");

		return refuse(v, cause, v->rule, err);
	}
	if (!v->attended)
		return refuse(v,
		    "the host is not listed, and nobody can be asked now",
		    v->rule, err);
	if (has_asked_enough(v->conversation, v->turn))
		return refuse(v,
		    "the host is not listed, and this turn has asked about too "
		    "many",
		    v->rule, err);
	if (!ask)
		return reply_take(
		    req, json_pack("{s:s}", "verdict", "unasked"));
	open_request(req, v);
	return hold(req, v);
}

static int
judge(struct request *req, bool ask, struct error *err)
{
	struct visit v __attribute__((cleanup(visit_clear))) = { 0 };
	struct in6_addr address;

	if (visit_load(req, &v, err) < 0)
		return -1;
	if (host_rules_list(v.rules, &v.to))
		return allow(req, &v);
	if (endpoint_address(&v.to, &address) && !address_is_public(&address)) {
		char_auto *rule = xasprintf(
		    "%s:%d", endpoint_at(&address, 0).host, v.to.port);

		return refuse(&v, "its address is not public", rule, err);
	}
	if (json_get_equals(v.config, "tier", "full"))
		return allow(req, &v);
	return consult_user(req, &v, ask, err);
}

int
host_check(struct request *req, struct error *err)
{
	return judge(req, false, err);
}

int
host_ask(struct request *req, struct error *err)
{
	return judge(req, true, err);
}

static int
list_for_good(struct request *req, const struct answer *a, struct error *err)
{
	stmt_auto *q = sql_bind("SELECT a.id, a.config FROM conversation c"
				" JOIN agent a ON a.id = c.agent WHERE key = ?",
	    "i", a->conversation);

	if (!sql_row(q))
		return fail(err, ERR_GONE, "the agent has been deleted");

	char_auto *id = xstrdup(sql_text(q, 0));
	json_auto_t *config = agent_config_load(sql_text(q, 1));
	json_t *rules = json_array();
	json_array_extend(rules, json_object_get(config, "allowHosts"));
	if (!json_lists(rules, a->subject))
		json_array_append_new(rules, json_string(a->subject));
	json_object_set_new(config, "allowHosts", rules);
	return agent_save(req, id, config, "allowHosts", err);
}

int
host_answered(struct request *req, const struct answer *a, struct error *err)
{
	char_auto *word = text_trim(a->text ?: "");

	hosts_announce(req);
	if (!a->allowed && a->text != NULL)
		sql_run("UPDATE request SET detail = json_set(detail, "
			"'$.reason', ?) WHERE id = ?",
		    "ss", word, a->id);
	if (a->allowed && strcasecmp(word, ALWAYS) == 0)
		return list_for_good(req, a, err);
	return 0;
}

void
hosts_announce(struct request *req)
{
	const struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (p->role == ROLE_PROXY)
			hint_take(req, HINT_PUSH,
			    json_pack("{s:s,s:I}", "push", "hosts", "to",
				p->instance));
}

int
hosts_check_rules(const json_t *config, struct error *err)
{
	const json_t *rules = json_object_get(config, "allowHosts"), *rule;
	size_t i;

	if (json_array_size(rules) > HOST_RULES_MAX)
		return fail(err, ERR_INVALID,
		    "an agent is limited to %d allowed hosts", HOST_RULES_MAX);
	json_array_foreach (rules, i, rule) {
		char_auto *normal = host_rule_normalize(
		    json_string_value(rule), err);

		if (normal == NULL)
			return fail(err, ERR_INVALID,
			    "item %zu of allowHosts: %s", i + 1, err->msg);
	}

	json_auto_t *ports = host_rules_ports(rules);
	if (json_array_size(ports) > HOST_PORTS_MAX)
		return fail(err, ERR_INVALID,
		    "an agent is limited to %d ports of localhost",
		    HOST_PORTS_MAX);
	return 0;
}

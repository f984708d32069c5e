#include <sodium.h>
#include <string.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/control.h"
#include "common/hosts.h"
#include "common/mcp.h"
#include "common/places.h"
#include "common/sql.h"
#include "common/variable.h"
#include "common/workspace.h"
#include "journald/agent_config.h"
#include "journald/conversations.h"
#include "journald/engines/catalog.h"
#include "journald/git.h"
#include "journald/grants.h"
#include "journald/hosts.h"
#include "journald/leases.h"
#include "journald/mcp.h"
#include "journald/processes.h"
#include "journald/server.h"

#define PART_MAX 128
#define PART_BYTES \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define SECRETS_MAX 64

/* One control message carries a description, with a few fields more. */
#define DESCRIPTION_MAX (CONTROL_MAX - 8192)

#define grants_auto __attribute__((cleanup(grants_clear))) struct grants

/* It runs no command, and has the secrets only to redact them. */
static int
for_survey(struct grants *g, const json_t *config, const char *member,
    struct error *err)
{
	g->read_only = true;
	json_object_clear(g->variables);
	return 0;
}

/* The toolboxes that a conversation can have beside its own. */
static const struct {
	const char *prefix;
	grants_fn *adjust;
} kinds[] = {
	{ "survey", for_survey },
	{ MCP_TOOLBOX, mcp_grants },
};

static void
grants_clear(struct grants *g)
{
	json_decref(g->mounts);
	json_decref(g->skills);
	json_decref(g->ports);
	json_decref(g->variables);
	json_decref(g->secrets);
}

/* From ["NAME=VALUE"]. A name alone is its own value. */
static void
add_assignments(json_t *object, const json_t *list)
{
	const json_t *item;
	size_t i;

	json_array_foreach (list, i, item) {
		const char *text = json_string_value(item);
		size_t length = strcspn(text, "=");

		json_object_setn_new(object, text, length,
		    json_string(text[length] ? text + length + 1 : text));
	}
}

static const json_t *
skill_paths(const json_t *config)
{
	return json_object_get(json_object_get(config, "skills"), "paths");
}

json_t *
grants_skill_folders(const json_t *config)
{
	const char *workspace = json_get_string(config, "workspace");
	json_t *folders = json_array(), *given;
	size_t i;

	json_array_foreach (skill_paths(config), i, given) {
		const char *path = json_string_value(given);
		char_auto *whole = *path == '/' || workspace == NULL ?
		    xstrdup(path) :
		    xasprintf("%s/%s", workspace, path);
		error_auto refused = { 0 };
		char_auto *plain = workspace_check(
		    whole, server.data_dir, &refused);

		json_array_append_new(
		    folders, json_string(plain ? plain : whole));
	}
	return folders;
}

static struct grants
grants_of(const json_t *config)
{
	json_auto_t *hosts = hosts_listed(config);
	struct grants g = {
		.workspace = json_get_string(config, "workspace"),
		.project = json_equal(json_object_get(config, "workspace"),
		    json_object_get(config, "projectDir")),
		.read_only = json_get_equals(config, "tier", "plan"),
		.engine = engine_of(config),
		.logs_in = engine_logs_in(config),
		.mounts = json_array(),
		.skills = grants_skill_folders(config),
		.ports = host_rules_ports(hosts),
		.variables = json_object(),
		.secrets = json_object(),
	};

	json_array_extend(g.mounts, json_object_get(config, "mounts"));
	add_assignments(g.variables, json_object_get(config, "env"));
	git_add_variables(g.variables, config);
	add_assignments(g.secrets, json_object_get(config, "secrets"));
	return g;
}

void
grants_replace(struct grants *g, const json_t *definition)
{
	struct grants own = grants_of(definition);

	own.workspace = g->workspace;
	own.project = g->project;
	own.read_only = g->read_only;
	json_array_extend(own.ports, g->ports);
	grants_clear(g);
	*g = own;
}

static json_t *
assignments(json_t *object)
{
	json_t *list = json_array(), *value;
	const char *name;

	json_object_foreach (object, name, value)
		json_array_append_new(list,
		    json_sprintf("%s=%s", name, json_string_value(value)));
	return list;
}

/* The fields of the supervisor's "toolbox" message that hold the grants. */
static json_t *
describe(const struct grants *g, struct error *err)
{
	json_auto_t *fields = json_pack(
	    "{s:s?,s:i,s:O,s:O,s:O,s:o,s:o,s:s*,s:s*,s:s*}", "workspace",
	    g->workspace, "read_only", g->read_only, "mount", g->mounts,
	    "skills", g->skills, "port", g->ports, "variable",
	    assignments(g->variables), "secret", assignments(g->secrets),
	    "engine", g->engine, "login", g->logs_in ? g->engine : NULL,
	    "project", g->project ? "1" : NULL);
	size_t count = json_array_size(g->mounts) +
	    json_object_size(g->variables) + json_object_size(g->secrets);
	char_auto *text = json_text(fields);

	if (strlen(text) + count * sizeof("variable") <= DESCRIPTION_MAX)
		return json_incref(fields);
	fail(err, ERR_INVALID,
	    "a toolbox's mounts and variables are limited to %d KiB in all",
	    DESCRIPTION_MAX / 1024);
	return NULL;
}

char *
grants_digest(const json_t *description)
{
	char_auto *text = json_text(description);
	unsigned char hash[crypto_generichash_BYTES_MIN];
	char hex[2 * sizeof(hash) + 1];

	crypto_generichash(hash, sizeof(hash), (const unsigned char *)text,
	    strlen(text), NULL, 0);
	return xstrdup(sodium_bin2hex(hex, sizeof(hex), hash, sizeof(hash)));
}

/* "CONVERSATION.GENERATION". Other grants than the last begin a generation. */
static char *
generation(struct request *req, int64_t conversation, const json_t *description)
{
	char_auto *now = grants_digest(description);

	if (sql_number("SELECT grants != ? FROM conversation WHERE key = ?",
		"si", now, conversation))
		conversation_end_toolbox(req, conversation);
	return sql_string("UPDATE conversation SET grants = ?"
			  " WHERE key = ? RETURNING key || '.' || toolbox",
	    "si", now, conversation);
}

static json_t *
describe_part(
    struct grants *g, const json_t *config, const char *part, struct error *err)
{
	bool plain = part[strspn(part, PART_BYTES)] == '\0' &&
	    strlen(part) <= PART_MAX;

	/* Only the toolbox that runs an engine sees its login. */
	g->engine = NULL;
	for (size_t i = 0; plain && i < nitems(kinds); i++) {
		size_t length = strlen(kinds[i].prefix);

		if (strncmp(part, kinds[i].prefix, length) == 0)
			return kinds[i].adjust(g, config, part + length, err) <
				0 ?
			    NULL :
			    describe(g, err);
	}
	fail(err, ERR_NOT_FOUND, "there is no such toolbox");
	return NULL;
}

/* "BASE.PART.DIGEST". This ends any of that part with another digest. */
static char *
name_part(struct request *req, const char *base, const char *part,
    const json_t *description)
{
	char_auto *hash = grants_digest(description);
	char_auto *prefix = xasprintf("%s.%s.", base, part);
	char *name = xasprintf("%s%.8s", prefix, hash);
	const struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (p->role == ROLE_TOOLBOX && p->current &&
		    strncmp(p->name, prefix, strlen(prefix)) == 0 &&
		    strcmp(p->name, name) != 0)
			hint_take(req, HINT_SUPERVISOR,
			    json_pack("{s:s,s:I}", "verb", "kill", "instance",
				p->instance));
	return name;
}

int
grants_open_toolbox(struct request *req, struct error *err)
{
	const char *part = json_get_string(req->params, "part");
	struct lease l;

	if (lease_check(req, req->from->instance, &l, err) < 0)
		return -1;

	json_auto_t *config = lease_config(l.turn);
	grants_auto g = grants_of(config);
	json_auto_t *own = describe(&g, err);
	if (own == NULL)
		return -1;
	if (g.read_only && !settings.sandbox)
		return fail(err, ERR_INVALID,
		    "the plan tier needs the sandbox, which this server has "
		    "off");

	json_auto_t *message = part != NULL ?
	    describe_part(&g, config, part, err) :
	    json_incref(own);
	if (message == NULL)
		return -1;

	char_auto *base = generation(req, l.conversation, own);
	char_auto *name = part != NULL ? name_part(req, base, part, message) :
					 char_steal(&base);
	json_object_update_new(message,
	    json_pack("{s:s,s:s?,s:s*,s:s,s:I,s:I,s:I}", "verb", "toolbox",
		"name", name, "part", part, "agent", req->from->agent, "holder",
		req->from->instance, "turn", l.turn, "epoch", l.epoch));
	if (g.own_home)
		json_object_set_new(message, "home", json_sprintf(".%s", part));
	hint_take(req, HINT_SUPERVISOR, json_incref(message));
	return 0;
}

json_t *
grants_describe(const json_t *config, struct error *err)
{
	grants_auto g = grants_of(config);

	return describe(&g, err);
}

json_t *
grants_for_survey(const json_t *config, struct error *err)
{
	grants_auto g = grants_of(config);
	json_t *description = describe_part(&g, config, "survey", err);

	json_object_set_new(
	    description, "definitions", grants_definition_folder(config));
	return description;
}

json_t *
grants_definition_folder(const json_t *config)
{
	char_auto *folder = agent_folder(json_get_string(config, "name") ?: "");
	char_auto *path = xasprintf(
	    "%s/" DEFINITIONS "/%s", server.data_dir, folder);

	return json_clean_string(path, strlen(path));
}

static char *
digest_of_stored(const char *stored)
{
	json_auto_t *config = agent_config_load(stored);
	grants_auto g = grants_of(config);
	error_auto err = { 0 };
	json_auto_t *description = describe(&g, &err);

	return description != NULL ? grants_digest(description) : xstrdup("");
}

void
grants_revoke(struct request *req, const char *agent, const char *old_config,
    const char *new_config)
{
	char_auto *before = digest_of_stored(old_config);
	char_auto *after = digest_of_stored(new_config);
	const struct process *p;

	TAILQ_FOREACH (p, &processes, entry) {
		if (p->role != ROLE_TOOLBOX || strcmp(before, after) == 0)
			continue;

		int64_t key = sql_number(
		    "SELECT key FROM conversation WHERE key = ?"
		    " AND agent = ? AND grants != ? AND NOT EXISTS"
		    " (SELECT 1 FROM lease WHERE conversation = key)",
		    "sss", p->owner, agent, after);
		if (key != 0)
			conversation_end_toolbox(req, key);
	}
}

static int
check_mounts(const json_t *mounts, struct error *err)
{
	const json_t *item;
	bool read_only;
	size_t i;

	if (json_array_size(mounts) > MOUNTS_MAX)
		return fail(err, ERR_INVALID,
		    "an agent is limited to %d mounts", MOUNTS_MAX);
	json_array_foreach (mounts, i, item) {
		char_auto *path = mount_check(
		    json_string_value(item), server.data_dir, &read_only, err);

		if (path == NULL)
			return -1;
	}
	return 0;
}

/* No item is quoted back, for it may be a misplaced secret. */
static int
check_variables(
    const json_t *config, const char *key, bool needs_value, struct error *err)
{
	const json_t *item;
	size_t i;

	json_array_foreach (json_object_get(config, key), i, item) {
		const char *text = json_string_value(item);
		const char *rest = text + variable_name_length(text);

		if (rest == text ||
		    (needs_value ? *rest != '=' :
				   *rest && (*rest != '=' || !rest[1])))
			return fail(err, ERR_INVALID,
			    "each of %s must be %s, with " VARIABLE_NAME_WANTED,
			    key,
			    needs_value ? "NAME=VALUE" : "NAME[=CREDENTIAL]");
	}
	return 0;
}

int
grants_check(const json_t *config, struct error *err)
{
	if (check_mounts(json_object_get(config, "mounts"), err) < 0 ||
	    check_variables(config, "env", true, err) < 0 ||
	    check_variables(config, "secrets", false, err) < 0)
		return -1;

	grants_auto g = grants_of(config);
	const char *name;
	json_t *value;
	if (json_array_size(g.skills) > SKILL_FOLDERS_MAX)
		return fail(err, ERR_INVALID,
		    "an agent is limited to %d folders of skills",
		    SKILL_FOLDERS_MAX);
	if (json_object_size(g.secrets) > SECRETS_MAX)
		return fail(err, ERR_INVALID,
		    "an agent is limited to %d secrets", SECRETS_MAX);
	json_object_foreach (g.secrets, name, value)
		if (json_object_get(g.variables, name) != NULL)
			return fail(err, ERR_INVALID,
			    "%s cannot be both a variable and a secret", name);

	json_auto_t *description = describe(&g, err);
	return description != NULL ? 0 : -1;
}

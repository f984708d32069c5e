#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/cap.h"
#include "common/engine_settings.h"
#include "common/limit.h"
#include "common/relay/place.h"
#include "common/settings.h"
#include "common/text.h"

#define ORIGIN "[a-z][a-z0-9+.-]*://[^/,?#@[:space:]]+"
#define PROXY                                                     \
	"^(((https?|socks4a?|socks5h?)://)?([^/?#@[:space:]]+@)?" \
	"(\\[[0-9A-Fa-f:.]+]|[A-Za-z0-9_.-]+)(:[0-9]{1,5})?/?)?$"
#define PROXY_WANTED                                                       \
	"an address such as http://USER:PASSWORD@proxy.example.org:3128, " \
	"with any @, /, ? or # of the login percent-encoded"
#define ADDRESS "^([0-9]{1,3}(\\.[0-9]{1,3}){3}|[0-9A-Fa-f:]*:[0-9A-Fa-f:.]+)$"
#define ADDRESS_WANTED "an IP address such as 0.0.0.0, 192.168.1.2 or ::"
#define SOURCE "^https?://[A-Za-z0-9.:_-]+(/[A-Za-z0-9._~%@+/-]*)?$"
#define DAY 86400

struct setting {
	const char *name;
	size_t offset;
	const char *initial;
	long min, max;
	const char *words[3]; /* set for a choice */
	const char *pattern;  /* set for text, with its description */
	const char *wanted;
	bool fixed;    /* from the start to the stop */
	bool optional; /* a number that may be empty, and is then -1 */
	bool secret;
	bool folded; /* to lower case */
};

#define AT(field) offsetof(struct settings, field)

static const struct setting table[] = {
	{ "server.management_port", AT(management_port), "9300", .max = 65535,
	    .fixed = true },
	{ "server.channel_port", AT(channel_port), "9200", .max = 65535,
	    .fixed = true },
	{ "server.public_url", AT(public_url), "",
	    .pattern = "^(https?://[^/?#@[:space:]]+/?)?$",
	    .wanted = "an address such as https://muster.example.org",
	    .folded = true },
	{ "server.web_origins", AT(web_origins), "",
	    .pattern = "^[ ,]*(" ORIGIN "([ ,]+|$))*$",
	    .wanted = "origins such as https://app.example.org, with commas "
		      "between them and no path",
	    .folded = true },
	{ "server.gateway_id", AT(gateway_id), "",
	    .pattern = "^[A-Za-z0-9_.-]{0,128}$",
	    .wanted = "up to 128 letters, digits, dots and dashes",
	    .fixed = true },
	{ "server.group", AT(group), "", .pattern = "^[A-Za-z0-9_.-]*$",
	    .wanted = "a group's name, or empty", .fixed = true },
	{ "server.drain_seconds", AT(drain_seconds), "3", .max = 3600 },
	{ "server.handover_seconds", AT(handover_seconds), "900", .min = 1,
	    .max = DAY },
	{ "server.hang_seconds", AT(hang_seconds), "10", .min = 2,
	    .max = 3600 },
	{ "server.verbose", AT(verbose), "off", .words = { "off", "on" } },
	{ "lan.mode", AT(lan_mode), "paired",
	    .words = { "off", "paired", "on" } },
	{ "lan.address", AT(lan_address), "0.0.0.0", .pattern = ADDRESS,
	    .wanted = ADDRESS_WANTED },
	{ "lan.port", AT(lan_port), "9400", .max = 65535 },
	{ "relay.url", AT(relay_url), "", .pattern = "^$|" RELAY_TUNNEL_URL,
	    .wanted = "an address such as wss://home.example.org",
	    .fixed = true },
	{ "relay.control_plane_url", AT(control_plane_url), "",
	    .pattern = "^$|" RELAY_CONTROL_URL,
	    .wanted = "an address such as https://relay.example.org",
	    .fixed = true },
	{ "relay.web_app", AT(relay_web_app), "on", .words = { "off", "on" } },
	{ "relay.ping_seconds", AT(relay_ping_seconds), "20", .min = 1,
	    .max = 3600 },
	{ "relay.renew_seconds", AT(relay_renew_seconds), "30", .min = 1,
	    .max = 3600 },
	{ "webhook.address", AT(webhook_address), "127.0.0.1",
	    .pattern = ADDRESS, .wanted = ADDRESS_WANTED },
	{ "webhook.port", AT(webhook_port), "", .max = 65535,
	    .optional = true },
	{ "webhook.certificate", AT(webhook_certificate), "", .pattern = "^",
	    .wanted = "a file's path" },
	{ "webhook.key", AT(webhook_key), "", .pattern = "^",
	    .wanted = "a file's path" },
	{ "journal.sync", AT(sync_full), "normal",
	    .words = { "normal", "full" } },
	{ "agents.max_rounds", AT(max_rounds), "25", .min = 1, .max = 10000 },
	{ "agents.titles", AT(titles), "model",
	    .words = { "off", "message", "model" } },
	{ "agents.max_processes", AT(max_agent_processes), "1024", .min = 1,
	    .max = 65536 },
	{ "agents.idle_seconds", AT(agent_idle_seconds), "300", .min = 1,
	    .max = DAY },
	{ "subagents.max_concurrent", AT(max_children), "8", .min = 1,
	    .max = 65536 },
	{ "subagents.max_concurrent_global", AT(max_server_children), "16",
	    .min = 1, .max = 65536 },
	{ "subagents.max_per_turn", AT(max_spawns), "24", .min = 1,
	    .max = 65536 },
	{ "subagents.max_depth", AT(max_depth), "3", .max = 16 },
	{ "subagents.max_messages", AT(max_child_messages), "10",
	    .max = 65536 },
	{ "subagents.max_run_seconds", AT(child_seconds), "1800", .min = 1,
	    .max = 2592000 },
	{ "subagents.question_seconds", AT(question_seconds), "600", .min = 1,
	    .max = DAY },
	{ "subagents.max_chain", AT(max_chain), "50", .min = 1, .max = 65536 },
	{ "teams.max_delegations", AT(max_delegations), "12", .min = 1,
	    .max = 1000 },
	{ "teams.continuation_seconds", AT(continuation_seconds), "30",
	    .max = DAY },
	{ "engines.start_seconds", AT(engine_start_seconds), "120", .min = 1,
	    .max = DAY },
	{ "engines.suspect_seconds", AT(engine_suspect_seconds), "120",
	    .min = 1, .max = DAY },
	{ "engines.silence_seconds", AT(engine_silence_seconds), "3600",
	    .min = 1, .max = DAY },
	{ "engines.stop_seconds", AT(engine_stop_seconds), "15", .min = 1,
	    .max = DAY },
	{ "engines.idle_seconds", AT(engine_idle_seconds), "120", .min = 1,
	    .max = DAY },
	{ "engines.output_mib", AT(engine_output_mib), "512", .min = 1,
	    .max = 65536 },
	{ "engines.registry", AT(engine_registry),
	    "https://registry.npmjs.org/", .pattern = SOURCE,
	    .wanted = "an npm registry's address, without a password" },
	{ "engines.node_url", AT(engine_node_url),
	    "https://nodejs.org/dist/latest-v22.x/", .pattern = SOURCE,
	    .wanted =
		"the address of a release of Node.js, without a password" },
	{ "engines.install_hosts", AT(engine_install_hosts), "",
	    .pattern = HOST_LIST_PATTERN, .wanted = HOST_LIST_WANTED },
	{ "providers.silence_seconds", AT(provider_silence_seconds), "300",
	    .min = 1, .max = DAY },
	{ "providers.retries", AT(provider_retries), "3", .max = 100 },
	{ "providers.anthropic_version", AT(anthropic_version), "2023-06-01",
	    .pattern = "^[0-9]{4}-[0-9]{2}-[0-9]{2}$",
	    .wanted = "a date such as 2023-06-01" },
	{ "providers.ollama_url", AT(ollama_url), "http://127.0.0.1:11434/v1",
	    .pattern = "^(https?://[^/?#@[:space:]]+(/[^?#[:space:]]*)?)?$",
	    .wanted =
		"an address such as http://127.0.0.1:11434/v1, or empty" },
	{ "network.https_proxy", AT(https_proxy), "", .pattern = PROXY,
	    .wanted = PROXY_WANTED, .secret = true },
	{ "network.http_proxy", AT(http_proxy), "", .pattern = PROXY,
	    .wanted = PROXY_WANTED, .secret = true },
	{ "network.no_proxy", AT(no_proxy), "", .pattern = "^",
	    .wanted = "names and networks, with commas between them" },
	{ "network.ca_file", AT(ca_file), "", .pattern = "^",
	    .wanted = "a file's path" },
	{ "network.host_wait_seconds", AT(host_wait_seconds), "120", .min = 1,
	    .max = DAY },
	{ "network.idle_seconds", AT(connection_idle_seconds), "900", .min = 1,
	    .max = DAY },
	{ "search.engine", AT(search_engine), "off",
	    .words = { "off", "brave", "searxng" } },
	{ "search.url", AT(search_url), "",
	    .pattern = "^(https?://[^/?#@[:space:]]+(/[^?#[:space:]]*)?)?$",
	    .wanted = "an address such as http://127.0.0.1:8888, or empty" },
	{ "spend.agent_daily_tokens", AT(agent_daily_tokens), "2000000000",
	    .pattern = CAP_TOKENS_PATTERN, .wanted = CAP_TOKENS_WANTED,
	    .folded = true },
	{ "spend.agent_daily_cost", AT(agent_daily_cost), "none",
	    .pattern = CAP_COST_PATTERN, .wanted = CAP_COST_WANTED,
	    .folded = true },
	{ "spend.server_daily_tokens", AT(server_daily_tokens), "10000000000",
	    .pattern = CAP_TOKENS_PATTERN, .wanted = CAP_TOKENS_WANTED,
	    .folded = true },
	{ "spend.server_daily_cost", AT(server_daily_cost), "none",
	    .pattern = CAP_COST_PATTERN, .wanted = CAP_COST_WANTED,
	    .folded = true },
	{ "sandbox.mode", AT(sandbox), "on", .words = { "off", "on" },
	    .fixed = true },
	{ "sandbox.user", AT(sandbox_user), "nobody",
	    .pattern = "^[A-Za-z0-9_.-]+$", .wanted = "a user's name",
	    .fixed = true },
	{ "sandbox.max_toolboxes", AT(max_toolboxes), "1024", .min = 1,
	    .max = 65536 },
	{ "sandbox.idle_seconds", AT(toolbox_idle_seconds), "300", .min = 1,
	    .max = DAY },
	{ "sandbox.tmp_megabytes", AT(tmp_megabytes), "2048", .min = 1,
	    .max = 1048576 },
	{ "limits.agent_memory", AT(agent_memory), "75%",
	    .pattern = LIMIT_PATTERN, .wanted = LIMIT_WANTED, .folded = true },
	{ "limits.agent_processes", AT(agent_processes), "8192", .min = 16,
	    .max = 1048576 },
	{ "limits.agent_cpu_percent", AT(agent_cpu_percent), "0",
	    .max = 102400 },
	{ "limits.conversation_memory", AT(conversation_memory), "50%",
	    .pattern = LIMIT_PATTERN, .wanted = LIMIT_WANTED, .folded = true },
	{ "limits.conversation_processes", AT(conversation_processes), "2048",
	    .min = 16, .max = 1048576 },
};

static void *
field(const struct settings *s, const struct setting *row)
{
	return (char *)s + row->offset;
}

static int
set_text(char **slot, const struct setting *row, const char *value,
    struct error *err)
{
	char_auto *text = xstrdup(value);

	for (char *c = text; row->folded && *c != '\0'; c++)
		*c = (char)tolower((unsigned char)*c);
	if (strcmp(text, row->initial) != 0 &&
	    !text_matches(text, row->pattern)) {
		fail(err, ERR_INVALID, "%s must be %s", row->name, row->wanted);
		return row->secret ?
		    -1 :
		    fail(err, ERR_INVALID, "%s, not \"%s\"", err->msg, value);
	}
	free(*slot);
	*slot = char_steal(&text);
	return 0;
}

static int
set_choice(
    long *slot, const struct setting *row, const char *value, struct error *err)
{
	for (size_t i = 0; i < nitems(row->words) && row->words[i] != NULL; i++)
		if (strcasecmp(value, row->words[i]) == 0) {
			*slot = (long)i;
			return 0;
		}
	if (row->words[2] != NULL)
		return fail(err, ERR_INVALID,
		    "%s must be %s, %s or %s, not \"%s\"", row->name,
		    row->words[0], row->words[1], row->words[2], value);
	return fail(err, ERR_INVALID, "%s must be %s or %s, not \"%s\"",
	    row->name, row->words[0], row->words[1], value);
}

static int
set_number(
    long *slot, const struct setting *row, const char *value, struct error *err)
{
	char *end;
	long n = strtol(value, &end, 10);

	if (row->optional && *value == '\0')
		n = -1;
	else if (end == value || *end != '\0' || n < row->min || n > row->max)
		return fail(err, ERR_INVALID,
		    "%s must be a whole number from %ld to %ld, not \"%s\"",
		    row->name, row->min, row->max, value);
	*slot = n;
	return 0;
}

int
settings_set(
    struct settings *s, const char *name, const char *value, struct error *err)
{
	if (strncasecmp(name, ENGINE_SECTION, strlen(ENGINE_SECTION)) == 0)
		return engine_settings_add(
		    &s->engines, name + strlen(ENGINE_SECTION), value, err);
	for (size_t i = 0; i < nitems(table); i++) {
		const struct setting *row = &table[i];

		if (strcasecmp(name, row->name) != 0)
			continue;
		if (row->pattern != NULL)
			return set_text(field(s, row), row, value, err);
		if (row->words[0] != NULL)
			return set_choice(field(s, row), row, value, err);
		return set_number(field(s, row), row, value, err);
	}
	return fail(err, ERR_NOT_FOUND,
	    "unknown setting %s; muster.conf(5) lists them", name);
}

void
settings_init(struct settings *s)
{
	error_auto err = { 0 };

	*s = (struct settings){ .engines = xstrdup("") };
	for (size_t i = 0; i < nitems(table); i++)
		if (settings_set(s, table[i].name, table[i].initial, &err) < 0)
			abort();
}

void
settings_clear(struct settings *s)
{
	for (size_t i = 0; i < nitems(table); i++)
		if (table[i].pattern != NULL)
			free(*(char **)field(s, &table[i]));
	free(s->engines);
	*s = (struct settings){ 0 };
}

const char *
settings_name(size_t i)
{
	return i < nitems(table) ? table[i].name : NULL;
}

bool
settings_is_secret(size_t i)
{
	return table[i].secret;
}

char *
settings_value(const struct settings *s, size_t i)
{
	const struct setting *row = &table[i];

	if (row->pattern != NULL)
		return xstrdup(*(char **)field(s, row));
	if (row->words[0] != NULL)
		return xstrdup(row->words[*(long *)field(s, row)]);
	if (row->optional && *(long *)field(s, row) < 0)
		return xstrdup("");
	return xasprintf("%ld", *(long *)field(s, row));
}

void
settings_receive(struct settings *s, const struct control_message *m)
{
	error_auto err = { 0 };

	for (size_t i = 0; i < nitems(table); i++)
		settings_set(
		    s, table[i].name, control_get(m, table[i].name), &err);
	free(s->engines);
	s->engines = xstrdup(control_get(m, ENGINE_SECTION));
}

bool
settings_keep_fixed(
    struct settings *next, const struct settings *running, size_t i)
{
	char_auto *wanted = settings_value(next, i);
	char_auto *kept = settings_value(running, i);
	error_auto err = { 0 };

	return table[i].fixed && strcmp(wanted, kept) != 0 &&
	    settings_set(next, table[i].name, kept, &err) == 0;
}

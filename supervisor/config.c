#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/engine_settings.h"
#include "common/log.h"
#include "common/settings_file.h"
#include "supervisor/authorities.h"
#include "supervisor/config.h"

#define VARIABLE_MAX 6144 /* all settings must fit one control message */

struct options options;
struct settings config;

static char **arguments;
static int narguments;

static struct flag {
	const char *name;
	const char **option;  /* where its value goes, or else */
	const char *setting;  /* the setting that it overrides */
	const char *turns_on; /* a second setting */
	const char *implied;  /* the value of a flag that takes none */
	const char *value;
} flags[] = {
	{ "data-dir", .option = &options.data_dir },
	{ "config", .option = &options.config },
	{ "token", .option = &options.admin_token },
	{ "chat-token", .option = &options.chat_token },
	{ "relay-token", .option = &options.relay_token },
	{ "rehearse", .option = &options.rehearse, .implied = "yes" },
	{ "lan-port", .setting = "lan.port", .turns_on = "lan.mode" },
	{ "lan-address", .setting = "lan.address" },
	{ "management-port", .setting = "server.management_port" },
	{ "channel-port", .setting = "server.channel_port" },
	{ "gateway-id", .setting = "server.gateway_id" },
	{ "relay-url", .setting = "relay.url" },
	{ "control-plane-url", .setting = "relay.control_plane_url" },
	{ "group", .setting = "server.group" },
	{ "sandbox", .setting = "sandbox.mode" },
	{ "verbose", .setting = "server.verbose", .implied = "on" },
};

static void __attribute__((noreturn)) usage(FILE *out, int status)
{
	fputs(
	    "usage: musterd [--data-dir DIR] [--config FILE]\n"
	    "               [--management-port N] [--channel-port N]\n"
	    "               [--lan-port N] [--lan-address ADDRESS]\n"
	    "               [--token TOKEN] [--chat-token TOKEN]\n"
	    "               [--gateway-id ID] [--sandbox on|off] [--verbose]\n"
	    "               [--relay-url URL] [--relay-token TOKEN]\n"
	    "               [--control-plane-url URL]\n"
	    "               [--group GROUP] [--rehearse]\n"
	    "       musterd --help | --version\n",
	    out);
	exit(status);
}

static int
apply_flags(struct settings *s, struct error *err)
{
	for (const struct flag *f = flags; f < flags + nitems(flags); f++) {
		if (f->setting == NULL || f->value == NULL)
			continue;
		if (settings_set(s, f->setting, f->value, err) < 0 ||
		    (f->turns_on != NULL &&
			settings_set(s, f->turns_on, "on", err) < 0))
			return fail(
			    err, ERR_INVALID, "--%s: %s", f->name, err->msg);
	}
	return 0;
}

static void
check_flags(void)
{
	error_auto err = { 0 };
	struct settings trial;

	settings_init(&trial);
	int result = apply_flags(&trial, &err);
	settings_clear(&trial);
	if (result < 0) {
		log_info("%s", err.msg);
		error_clear(&err);
		exit(2);
	}
}

void
config_parse_flags(int argc, char **argv)
{
	enum {
		HELP = nitems(flags),
		VERSION,
		END
	};
	struct option known[END + 1] = {
		[HELP] = { "help", no_argument, NULL, HELP },
		[VERSION] = { "version", no_argument, NULL, VERSION },
	};

	arguments = xcalloc((size_t)argc + 2, sizeof(*arguments));
	memcpy(arguments, argv, (size_t)argc * sizeof(*arguments));
	narguments = argc;
	for (int i = 0; i < HELP; i++)
		known[i] = (struct option){ flags[i].name,
			flags[i].implied ? no_argument : required_argument,
			NULL, i };
	for (int i; (i = getopt_long(argc, argv, "", known, NULL)) != -1;) {
		if (i == VERSION) {
			puts("musterd " MUSTER_VERSION);
			exit(0);
		}
		if (i >= HELP)
			usage(i == HELP ? stdout : stderr, i == HELP ? 0 : 2);
		flags[i].value = flags[i].implied ? flags[i].implied : optarg;
		if (flags[i].option != NULL)
			*flags[i].option = flags[i].value;
	}
	if (optind < argc) {
		log_info("unexpected argument %s", argv[optind]);
		usage(stderr, 2);
	}
	check_flags();
}

/* These are set for every program on a host, so Muster's own file wins. */
static int
apply_host_variables(struct settings *s, struct error *err)
{
	const struct {
		const char *name, *setting;
		char **value;
	} variables[] = {
		{ "https_proxy", "network.https_proxy", &s->https_proxy },
		{ "HTTPS_PROXY", "network.https_proxy", &s->https_proxy },
		{ "http_proxy", "network.http_proxy", &s->http_proxy },
		{ "HTTP_PROXY", "network.http_proxy", &s->http_proxy },
		{ "no_proxy", "network.no_proxy", &s->no_proxy },
		{ "NO_PROXY", "network.no_proxy", &s->no_proxy },
		{ "CURL_CA_BUNDLE", "network.ca_file", &s->ca_file },
		{ "SSL_CERT_FILE", "network.ca_file", &s->ca_file },
	};

	for (size_t i = 0; i < nitems(variables); i++) {
		const char *name = variables[i].name, *value = getenv(name);

		if (value == NULL || **variables[i].value != '\0')
			continue;
		if (strlen(value) > VARIABLE_MAX)
			return fail(err, ERR_INVALID, "%s is over %d bytes",
			    name, VARIABLE_MAX);
		if (settings_set(s, variables[i].setting, value, err) < 0)
			return fail(err, ERR_INVALID, "%s: %s", name, err->msg);
	}
	return 0;
}

static int
check_authorities(const struct settings *s, struct error *err)
{
	if (*s->ca_file == '\0')
		return 0;

	fd_auto copy = authorities_open(s->ca_file, err);
	if (copy < 0)
		return fail(err, ERR_INVALID,
		    "network.ca_file, CURL_CA_BUNDLE or SSL_CERT_FILE: %s",
		    err->msg);
	return 0;
}

/* These are Dash's, and meant for this program, so they win over the file. */
static int
apply_environment(struct settings *s, struct error *err)
{
	static const char *const variables[][2] = {
		{ "DASH_WEB_ORIGINS", "server.web_origins" },
		{ "SUBAGENTS_MAX_CONCURRENT", "subagents.max_concurrent" },
		{ "SUBAGENTS_MAX_CONCURRENT_GLOBAL",
		    "subagents.max_concurrent_global" },
		{ "SUBAGENTS_MAX_PER_TURN", "subagents.max_per_turn" },
		{ "SUBAGENTS_MAX_RUN_SECONDS", "subagents.max_run_seconds" },
		{ "SWARM_DEFAULT_MAX_STEERS_PER_WORKER",
		    "subagents.max_messages" },
	};

	for (size_t i = 0; i < nitems(variables); i++) {
		const char *name = variables[i][0], *value = getenv(name);

		if (value != NULL &&
		    settings_set(s, variables[i][1], value, err) < 0)
			return fail(err, ERR_INVALID, "%s: %s", name, err->msg);
	}
	if (getenv("DASH_WEB_ORIGINS") != NULL)
		s->relay_web_app = false;
	return apply_host_variables(s, err);
}

int
config_read(struct settings *s, const char *data_dir, struct error *err)
{
	char_auto *beside_data = xasprintf("%s/muster.conf", data_dir);

	settings_init(s);
	if (settings_read_file(s, options.config ?: beside_data,
		options.config == NULL, err) == 0 &&
	    apply_environment(s, err) == 0 && apply_flags(s, err) == 0 &&
	    check_authorities(s, err) == 0)
		return 0;
	settings_clear(s);
	return -1;
}

struct control_message *
config_message(const char *verb, bool with_secrets)
{
	struct control_message *m = control_message(verb);

	for (size_t i = 0; settings_name(i) != NULL; i++) {
		char_auto *value = settings_value(&config, i);

		if (with_secrets || !settings_is_secret(i))
			control_put(m, settings_name(i), value);
	}
	control_put(m, ENGINE_SECTION, config.engines);
	return m;
}

char **
config_arguments(char *extra)
{
	arguments[narguments] = extra;
	return arguments;
}

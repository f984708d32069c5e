#include <string.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/embed.h"
#include "common/engine_settings.h"
#include "common/text.h"
#include "common/workspace.h"
#include "journald/engines/catalog.h"
#include "journald/engines/upkeep.h"
#include "journald/server.h"
#include "journald/surface/terminals.h"

#define ARGUMENTS_MAX 4096 /* bytes */

#define LOGIN_SCRIPT                                                         \
	"command -v \"$1\" >/dev/null && exec \"$@\"; echo \"muster: $0\"; " \
	"exit 1"

EMBED(install_script, "journald/engines/install.sh");

static json_t *
named_engine(const struct request *req, struct error *err)
{
	const char *name = json_get_string(req->params, "name") ?: "";

	if (strcmp(name, "native") != 0)
		return engine_load(name, err);
	fail(err, ERR_INVALID,
	    "the native engine is built in, and uses providers' keys");
	return NULL;
}

static bool
is_fetched(const json_t *engine)
{
	return json_get_string(engine, "package") != NULL &&
	    json_array_size(json_object_get(engine, "command")) == 0;
}

static int
open_terminal(struct request *req, const char *job, const json_t *command,
    json_t *config, bool installs, struct error *err)
{
	const char *name = json_get_string(req->params, "name");
	char_auto *title = xasprintf("%s %s", job, name);
	char_auto *home = xasprintf(
	    "%s%s", installs ? "installer." : ENGINE_HOME, name);
	json_auto_t *more = json_pack(
	    "{s:s,s:i}", "engine", name, "installs", installs);
	char_auto *own = xasprintf(WORKSPACES "/%s", home);
	char_auto *workspace = data_path(own);

	/* The usual scratch directory is open to other engines' terminals. */
	json_object_set_new(config, "workspace",
	    json_clean_string(workspace, strlen(workspace)));
	return terminal_open(req,
	    &(struct terminal){ .title = title,
		.command = command,
		.home = home,
		.config = config,
		.more = more },
	    err);
}

/* HOST[:PORT], of an address that the settings have checked. */
static json_t *
host_of(const char *url)
{
	const char *host = strstr(url, "://") + strlen("://");

	return json_stringn(host, strcspn(host, "/"));
}

int
engine_install(struct request *req, struct error *err)
{
	json_auto_t *engine = named_engine(req, err);
	const char *name = json_get_string(engine, "name");
	const char *version = json_get_string(engine, "wantedVersion");
	const char *verb = json_get_string(req->params, "verb");
	json_t *size;

	if (engine == NULL ||
	    json_read(json_object_get(req->params, "body"), err,
		"{s?s,s?o,s?o!}", "version", &version, "cols", &size, "rows",
		&size) < 0)
		return -1;
	if (!text_matches(version, ENGINE_VERSION_PATTERN))
		return fail(
		    err, ERR_INVALID, "version must be " ENGINE_VERSION_WANTED);
	if (!is_fetched(engine))
		return fail(err, ERR_CONFLICT,
		    "engine %s runs a command that you provide, and not an npm "
		    "package; see [engine.%s] in muster-engines(7)",
		    name, name);

	char_auto *folder = engine_folder(name);
	json_auto_t *command = json_pack("[ssssssossss]", "bash", "-c",
	    install_script, "install.sh", verb, name,
	    json_clean_string(folder, strlen(folder)),
	    json_get_string(engine, "package"), version,
	    settings.engine_registry, settings.engine_node_url);
	json_t *hosts = json_words(settings.engine_install_hosts, " ,");
	json_array_append_new(hosts, host_of(settings.engine_registry));
	json_array_append_new(hosts, host_of(settings.engine_node_url));

	json_auto_t *config = json_pack("{s:o}", "allowHosts", hosts);
	return open_terminal(req, verb, command, config, true, err);
}

static int
check_arguments(const json_t *arguments, struct error *err)
{
	char_auto *text = json_text(arguments);
	bool sound = json_is_array(arguments) && strlen(text) <= ARGUMENTS_MAX;

	for (size_t i = 0; i < json_array_size(arguments); i++)
		sound &= json_is_string(json_array_get(arguments, i));
	if (!sound)
		return fail(err, ERR_INVALID,
		    "arguments must be an array of strings, of at most %d "
		    "bytes",
		    ARGUMENTS_MAX);
	return 0;
}

int
engine_login(struct request *req, struct error *err)
{
	json_auto_t *engine = named_engine(req, err);
	json_t *arguments = json_object_get(engine, "login"), *size;
	const char *name = json_get_string(engine, "name");

	if (engine == NULL ||
	    json_read(json_object_get(req->params, "body"), err,
		"{s?o,s?o,s?o!}", "arguments", &arguments, "cols", &size,
		"rows", &size) < 0 ||
	    check_arguments(arguments, err) < 0)
		return -1;

	json_auto_t *program = engine_command(engine);
	char_auto *absent = is_fetched(engine) ?
	    xasprintf(
		"engine %s is not installed; run 'muster engine install %s'",
		name, name) :
	    xasprintf("the program of engine %s is not found; see command in "
		      "muster-engines(7)",
		name);
	json_auto_t *command = json_pack("[ssssO]", "bash", "-c", LOGIN_SCRIPT,
	    absent, json_array_get(program, 0));
	json_array_extend(command, arguments);

	json_auto_t *agent = json_pack(
	    "{s:s,s:s}", "engine", name, "model", ENGINE_LOGIN);
	json_auto_t *config = json_pack("{s:o,s:[s]}", "allowHosts",
	    engine_hosts(agent), "env", "NO_BROWSER=true");
	return open_terminal(req, "login", command, config, false, err);
}

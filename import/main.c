/* muster-import: reads a Dash home for muster(1), and installs its files. */
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/log.h"
#include "common/memory.h"
#include "import/agents.h"
#include "import/channels.h"
#include "import/conversations.h"
#include "import/credentials.h"
#include "import/home.h"
#include "import/identity.h"
#include "import/leftovers.h"
#include "import/records.h"
#include "import/workspace.h"

#define EXIT_MISUSE 2
#define EXIT_OCCUPIED 3

/* Each part needs those before it. Phones come last, to find all in place. */
static int
read_home(char **operands, struct error *err)
{
	if (isatty(STDOUT_FILENO))
		return fail(err, ERR_INVALID,
		    "the records hold keys; run `muster import dash` instead");
	if (home_open(operands[0], err) < 0) {
		emit_take(json_pack("{s:s,s:o}", "type", "refusal", "why",
		    json_clean_string(err->msg, strlen(err->msg))));
		return 0;
	}

	json_auto_t *credentials = credentials_emit();
	json_auto_t *agents = agents_emit();
	json_auto_t *channels = channels_read();
	conversations_emit(agents, channels);
	channels_emit(channels, credentials);
	identity_emit();
	leftovers_emit();
	return 0;
}

static int
open_data_dir(const char *path, struct error *err)
{
	int fd = open(path, O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 ? fd : fail(err, ERR_SYSTEM, "cannot open %s: %m", path);
}

static int
install_identity(char **operands, struct error *err)
{
	fd_auto data_dir = open_data_dir(operands[0], err);

	if (data_dir < 0 || home_open(operands[1], err) < 0)
		return -1;
	return identity_install(data_dir, err);
}

static int
install_workspace(char **operands, struct error *err)
{
	fd_auto data_dir = open_data_dir(operands[0], err);

	if (data_dir < 0)
		return -1;
	return workspace_install(data_dir, operands[1], operands[2], err);
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int operands;
		int (*run)(char **operands, struct error *);
	} verbs[] = {
		{ "read", 1, read_home },
		{ "identity", 2, install_identity },
		{ "workspace", 3, install_workspace },
	};
	error_auto err = { 0 };

	log_init(NULL, false);
	memory_forbid_dumps();
	json_init();
	if (sodium_init() < 0)
		fatal("libsodium cannot start");
	for (size_t i = 0; i < nitems(verbs); i++) {
		if (argc != verbs[i].operands + 2 ||
		    strcmp(argv[1], verbs[i].name) != 0)
			continue;
		if (verbs[i].run(argv + 2, &err) == 0)
			return EXIT_SUCCESS;
		log_info("%s", err.msg);
		return err.code == ERR_CONFLICT ? EXIT_OCCUPIED : EXIT_FAILURE;
	}
	fputs("usage: muster-import read HOME\n"
	      "       muster-import identity DATA-DIR HOME\n"
	      "       muster-import workspace DATA-DIR FOLDER AGENT-ID\n",
	    stderr);
	return EXIT_MISUSE;
}

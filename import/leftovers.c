#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/alloc.h"
#include "import/home.h"
#include "import/leftovers.h"
#include "import/records.h"

static const struct {
	const char *kind, *pattern, *why;
} leftovers[] = {
	{ "skill", "skills/*/*/",
	    "copy it to the folder .agents/skills of its agent's workspace" },
	{ "plugin", "plugins/*/", "Muster has no plugins" },
	{ "folder", "memory/*/", "Muster does not read Dash's memory" },
	{ "worktree", "worktrees/*/*/",
	    "merge its changes by hand, as a resumed sub-agent gets a new "
	    "checkout" },
	{ "file", "mcp/configs.json",
	    "add each of its servers with `muster mcp add`" },
	{ "file", "projects.db", "Muster does not read Dash's projects" },
	{ "file", "relay-dial-token",
	    "give musterd the relay's flags that Dash had, and it gets a new "
	    "one" },
};

void
leftovers_emit(void)
{
	if (fchdir(home_data) < 0)
		return;
	for (size_t i = 0; i < nitems(leftovers); i++) {
		glob_t found = { 0 };

		glob(leftovers[i].pattern, 0, NULL, &found);
		for (size_t j = 0; j < found.gl_pathc; j++)
			emit_omission(leftovers[i].kind, found.gl_pathv[j],
			    "%s", leftovers[i].why);
		globfree(&found);
	}
}

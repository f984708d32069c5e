/*
 * The tools, one to a file in tools/. agentd/tools/ describes them to models.
 * A tool has a process to itself, so it may block or change directory.
 */
#ifndef TOOLBOX_TOOL_H
#define TOOLBOX_TOOL_H

#include "common/record.h"
#include "toolbox/input.h"
#include "toolbox/result.h"

/* How long read, find and grep may take. */
#define TOOL_SECONDS 60

struct tool {
	const char *name;
	const struct param *params;

	/* input has passed input_check. An error replaces all of the result. */
	int (*run)(json_t *input, struct result *, struct error *);
};

extern const struct tool tool_bash, tool_edit, tool_find, tool_grep, tool_ls,
    tool_read, tool_write;
extern const struct tool tool_job_output, tool_job_stop;
extern const struct tool tool_web_fetch, tool_web_search;
extern const struct tool tool_load_skill, tool_send_file;

/* input is JSON text. Whatever goes wrong becomes a failed result. */
void tool_run(const char *name, const struct part *input, struct result *);

#endif

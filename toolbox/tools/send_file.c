/* send_file: reads a file, which the agentd then gives to a chat's outbox. */
#include "common/alloc.h"
#include "common/attached.h"
#include "toolbox/path.h"
#include "toolbox/tool.h"

static int
run(json_t *input, struct result *r, struct error *err)
{
	char_auto *path = path_of(input);
	struct stat st;
	fd_auto fd = path_open(path, &st, err);
	int got;

	if (fd < 0)
		return -1;
	r->file = evbuffer_new();
	do
		got = evbuffer_read(r->file, fd, -1);
	while (got > 0 && evbuffer_get_length(r->file) <= ATTACHED_FILE_MAX);
	if (got < 0)
		return fail(err, ERR_SYSTEM, "cannot read %s: %m", path);
	if (got > 0)
		return fail(err, ERR_INVALID, "%s is over the limit of %zu MiB",
		    path, ATTACHED_FILE_MAX >> 20);
	if (evbuffer_get_length(r->file) == 0)
		return fail(err, ERR_INVALID, "%s is empty", path);
	return 0;
}

static const struct param params[] = {
	{ "path", PARAM_NAME, .required = true },
	{ "caption", PARAM_TEXT, .required = false },
	{ 0 },
};

const struct tool tool_send_file = { "send_file", params, run };

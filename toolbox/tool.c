#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/delivery.h"
#include "toolbox/tool.h"

static const struct tool *const tools[] = {
	&tool_bash,
	&tool_edit,
	&tool_find,
	&tool_grep,
	&tool_job_output,
	&tool_job_stop,
	&tool_load_skill,
	&tool_ls,
	&tool_read,
	&tool_send_file,
	&tool_web_fetch,
	&tool_web_search,
	&tool_write,
};

static int
dispatch(const char *name, const struct part *text, struct result *r,
    struct error *err)
{
	if (strcmp(name, "delivery") == 0)
		return delivery_run(text, r, err);
	for (size_t i = 0; i < nitems(tools); i++) {
		if (strcmp(name, tools[i]->name) != 0)
			continue;

		json_auto_t *input = json_parse(text->data, text->size, err);
		if (input == NULL ||
		    input_check(input, tools[i]->params, err) < 0)
			return fail(
			    err, ERR_INVALID, "bad input: %s", err->msg);
		return tools[i]->run(input, r, err);
	}
	return fail(err, ERR_NOT_FOUND, "there is no such tool");
}

void
tool_run(const char *name, const struct part *input, struct result *r)
{
	error_auto err = { 0 };

	if (dispatch(name, input, r, &err) == 0)
		return;
	result_clear(r);
	*r = result_new();
	r->failed = true;
	result_printf(r, "%s: %s", name, err.msg);
}

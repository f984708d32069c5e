#include "toolbox/drivers/launch.h"
#include "common/alloc.h"
#include "common/id.h"
#include "common/json.h"

void
launch_word(struct launch *l, const char *word)
{
	json_array_append_new(l->arguments, json_string(word));
}

void
launch_flag(struct launch *l, const char *flag, const char *value)
{
	if (value == NULL)
		return;
	launch_word(l, flag);
	launch_word(l, value);
}

void
launch_set(struct launch *l, const char *variable, const char *value)
{
	json_object_set_new(l->variables, variable, json_string(value));
}

/* With sandboxes off, /tmp is the host's. */
const char *
launch_folder(void)
{
	static char *folder;

	if (folder == NULL)
		folder = xasprintf("/tmp/muster-engine-%s", uuid_new().text);
	return folder;
}

const char *
launch_file(struct launch *l, const char *name, const char *text)
{
	char_auto *path = xasprintf("%s/%s", launch_folder(), name);

	json_object_set_new(l->files, path, json_string(text));
	return json_object_iter_key(json_object_iter_at(l->files, path));
}

const char *
spec_role(const json_t *spec)
{
	const char *text = json_get_string(spec, "instructions");

	return text != NULL && *text != '\0' ? text : NULL;
}

bool
spec_asks(const json_t *spec)
{
	return json_get_bool(json_object_get(spec, "options"), "ask");
}

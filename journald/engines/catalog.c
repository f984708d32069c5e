#include <string.h>

#include "common/json.h"
#include "journald/engines/catalog.h"

const char *
engine_of(const json_t *config)
{
	return json_get_equals(config, "engine", "native") ?
	    NULL :
	    json_get_string(config, "engine");
}

json_t *
engine_spec(const json_t *config, struct error *err)
{
	json_t *options = json_object_get(config, "engineOptions");
	json_t *command = json_object_get(options, "command");
	const char *model = strchr(json_get_string(config, "model") ?: "", '/');
	bool sound = json_array_size(command) > 0;

	for (size_t i = 0; i < json_array_size(command); i++)
		sound &= json_is_string(json_array_get(command, i));
	if (!sound) {
		fail(err, ERR_INVALID,
		    "the agent's engineOptions.command must be an array of "
		    "words");
		return NULL;
	}
	return json_pack("{s:s,s:s,s:O,s:O,s:s*,s:s*,s:s,s:s,s:O*}", "engine",
	    engine_of(config), "protocol",
	    json_get_string(options, "protocol") ?: engine_of(config),
	    "command", command, "options", options, "model",
	    model ? model + 1 : NULL, "thinking",
	    json_get_string(config, "thinking"), "tier",
	    json_get_string(config, "tier") ?: "workspace", "instructions",
	    json_get_string(config, "systemPrompt") ?: "", "provider",
	    json_object_get(options, "provider"));
}

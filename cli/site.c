#include <string.h>

#include "cli/client.h"
#include "cli/lookup.h"
#include "cli/site.h"
#include "common/buffer.h"
#include "common/json.h"

json_t *
site_of(const struct command *c, bool needed, struct error *err)
{
	const char *project = command_flag(c, "project");
	const char *word = command_flag(c, "conversation");

	if (word != NULL) {
		json_auto_t *found = lookup_conversation(word, err);

		return json_pack(
		    "{s:O}", "conversationId", json_object_get(found, "id"));
	}
	if (project != NULL || !needed)
		return json_pack("{s:s*}", "projectId", project);
	fail(err, ERR_INVALID, "give --project or --conversation");
	return NULL;
}

char *
site_query(const char *route, const json_t *site, const char *path)
{
	buffer_auto *query = evbuffer_new();

	buffer_add_string(query, route);
	client_add_parameter(
	    query, "projectId", json_get_string(site, "projectId"));
	client_add_parameter(
	    query, "conversationId", json_get_string(site, "conversationId"));
	client_add_parameter(query, "path", path);

	char *text = buffer_string(query);
	if (text[strlen(route)] == '&')
		text[strlen(route)] = '?';
	return text;
}

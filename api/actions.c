/*
 * Of a body, only the names of its members are kept, and the name of the thing
 * that it makes. So no route can put a secret into the trail.
 */
#include <string.h>

#include "api/actions.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/text.h"

#define FIELD_BYTES 1024

static json_t *
field(const char *text)
{
	if (text == NULL || *text == '\0')
		return NULL;
	return json_clean_string(
	    text, text_fit(text, strlen(text), FIELD_BYTES));
}

static char *
member_names(json_t *body)
{
	buffer_auto *names = evbuffer_new();
	const char *name;
	json_t *value;

	json_object_foreach (body, name, value)
		if (evbuffer_get_length(names) < FIELD_BYTES)
			evbuffer_add_printf(names, "%s%s",
			    evbuffer_get_length(names) > 0 ? "," : "", name);
	return buffer_string(names);
}

static void
record_outcome(struct exchange *x, int status)
{
	journal_tell_take("audit.end",
	    json_pack("{s:s,s:o}", "ref", x->action.text, "outcome",
		status < 400 ? json_string("done") :
			       json_sprintf("failed (%d)", status)),
	    NULL, 0);
}

void
action_record(struct exchange *x, const struct route *r, const char *path)
{
	if ((r->method &
		(EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_OPTIONS)) ||
	    (r->flags & ROUTE_UNAUDITED))
		return;

	const char *made = json_get_string(x->body, "name") ?:
	    json_get_string(x->body, "key");
	char_auto *action = xasprintf("%s %s", exchange_method(x), path);
	char_auto *members = member_names(x->body);
	char_auto *actor = bearer_actor(x->bearer, x->device);

	x->action = uuid_new();
	x->replying = record_outcome;
	journal_tell_take("audit.begin",
	    json_pack("{s:s,s:s,s:o,s:o*,s:o*,s:o*,s:o*}", "ref",
		x->action.text, "actor", actor, "action", field(action),
		"subject", field(made), "detail", field(members), "agent",
		field(strcmp(r->path, "/agents") == 0 ? made : NULL), "agentId",
		field(strstr(r->path, "/agents/*") ? x->args[0] : NULL)),
	    NULL, 0);
}

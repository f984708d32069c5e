#include <string.h>

#include "api/surveys.h"
#include "common/agent_type.h"
#include "common/surveyor.h"
#include "common/visit.h"

static void
surveyed(json_t *survey, const struct error *err, void *arg)
{
	if (err != NULL)
		exchange_fail(arg, 0, err);
	else
		exchange_reply_take(arg, 200, json_incref(survey));
}

static void
stop_surveying(struct exchange *x)
{
	struct surveyor *s = x->work;

	surveyor_free(&s);
}

static void
survey(struct exchange *x, surveyor_fn *done)
{
	x->work = surveyor_start_take(
	    json_pack("{s:o}", "agent",
		json_clean_string(x->args[0], strlen(x->args[0]))),
	    done, x);
	x->cleanup = stop_surveying;
}

void
surveys_get(struct exchange *x)
{
	survey(x, surveyed);
}

static void
reply_types(json_t *found, const struct error *err, void *arg)
{
	struct exchange *x = arg;

	if (err != NULL) {
		exchange_fail(x, 0, err);
		return;
	}

	json_auto_t *all = agent_types(found);
	json_t *types = json_array(), *unknown = json_array(), *each;
	size_t i;
	json_array_foreach (all, i, each) {
		json_object_del(each, "prompt");
		json_object_del(each, "oneShot");
		if (agent_type_allowed(
			x->state, json_get_string(each, "name") ?: ""))
			json_array_append(types, each);
	}
	json_array_foreach (
	    json_object_get(
		json_object_get(x->state, "subagents"), "allowedTypes"),
	    i, each)
		if (agent_type_find(all, json_string_value(each)) == NULL)
			json_array_append(unknown, each);
	exchange_reply_take(x, 200,
	    json_pack(
		"{s:o,s:o}", "types", types, "unknownAllowedTypes", unknown));
}

static void
survey_for_types(struct exchange *x, const struct record *reply)
{
	x->state = json_incref(
	    json_object_get(json_object_get(reply->head, "agent"), "config"));
	survey(x, reply_types);
}

void
surveys_get_types(struct exchange *x)
{
	exchange_ask_take(x, "agent.get",
	    json_pack("{s:s*,s:b}", "id", x->args[0], "admin", true),
	    survey_for_types);
}

void
surveys_offered(struct control_message *m)
{
	visit_offered(m);
}

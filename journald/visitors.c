#include <inttypes.h>

#include "common/places.h"
#include "journald/visitors.h"

void
visitor_admit_take(struct request *req, json_t *description)
{
	json_object_update_new(description,
	    json_pack("{s:s,s:s,s:I,s:I}", "verb", "toolbox", "part",
		VISIT_PART, "holder", req->from->instance, "turn",
		json_get_integer(req->params, "request")));
	hint_take(req, HINT_SUPERVISOR, description);
}

void
visitor_admit_once_take(
    struct request *req, const char *agent, json_t *description)
{
	json_object_update_new(description,
	    json_pack("{s:o,s:s,s:i}", "name",
		json_sprintf(SURVEY_OWNER ".%" PRId64 ".%lld",
		    req->from->instance,
		    json_get_integer(req->params, "request")),
		"agent", agent, "once", 1));
	visitor_admit_take(req, description);
}

#include <stdlib.h>

#include "common/alloc.h"
#include "common/journal.h"
#include "common/json.h"
#include "common/places.h"
#include "common/surveyor.h"
#include "common/visit.h"

struct surveyor {
	json_t *params;
	surveyor_fn *done;
	void *arg;
	struct visit *visit;
};

static void
give_up(struct surveyor *s, const char *why)
{
	error_auto err = { 0 };

	fail(
	    &err, ERR_UNAVAILABLE, "the workspace cannot be surveyed: %s", why);
	s->done(NULL, &err, s->arg);
}

static void
on_attached(void *arg)
{
	struct surveyor *s = arg;

	visit_send_take(s->visit, json_pack("{s:s}", "method", "survey"), NULL);
}

static void
on_record(const struct record *r, bool stored, void *arg)
{
	struct surveyor *s = arg;
	struct part text = r->nparts == 1 ? r->parts[0] : part_of_string("");
	error_auto err = { 0 };
	json_auto_t *survey = json_parse(text.data, text.size, &err);

	if (survey == NULL) {
		give_up(s, err.msg);
		return;
	}
	if (!stored && json_object_get(s->params, "stamp") != NULL)
		journal_tell_take(
		    "survey.keep", json_copy(s->params), &text, 1);
	s->done(survey, NULL, s->arg);
}

static void
on_failed(const struct error *err, void *arg)
{
	struct surveyor *s = arg;

	if (err->code == ERR_UNAVAILABLE)
		give_up(s, err->msg);
	else
		s->done(NULL, err, s->arg);
}

struct surveyor *
surveyor_start_take(json_t *params, surveyor_fn *done, void *arg)
{
	static const struct visit_handlers handlers = {
		.attached = on_attached,
		.record = on_record,
		.failed = on_failed,
	};
	struct surveyor *s = xmalloc(sizeof(*s));

	*s = (struct surveyor){ params, done, arg,
		visit_start_take("survey.open", json_copy(params), SURVEY_MAX,
		    &handlers, s) };
	return s;
}

void
surveyor_free(struct surveyor **sp)
{
	struct surveyor *s = *sp;

	if (s == NULL)
		return;
	*sp = NULL;
	visit_free(&s->visit);
	json_decref(s->params);
	free(s);
}

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "api/model_page.h"
#include "api/models.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/loop.h"

#define KEEP_MS 3600000
#define FETCH_MS 10000
#define UNBIDDEN_MS 1000 /* for a provider that the operator never set up */
#define PAGES_MAX 100
#define CURSOR_MAX 8192
#define LIST_MAX ((size_t)16 * 1024 * 1024)

/* Shown until there is a key to ask a provider with. */
static const struct {
	const char *provider, *id, *label;
} bootstrap[] = {
	{ "anthropic", "claude-opus-4-6", "Claude Opus 4.6" },
	{ "anthropic", "claude-sonnet-4-6", "Claude Sonnet 4.6" },
	{ "anthropic", "claude-haiku-4-5", "Claude Haiku 4.5" },
	{ "google", "gemini-2.5-pro", "Gemini 2.5 Pro" },
	{ "google", "gemini-3.5-flash", "Gemini 3.5 Flash" },
	{ "openai", "gpt-4.1", "GPT-4.1" },
	{ "openai", "gpt-5-mini", "GPT-5 mini" },
	{ "demo", "script", "Demo (a script, not a model)" },
};

struct fetch {
	struct survey *survey;
	const json_t *provider;
	const char *name;
	struct egress_call *call;
	struct timer *deadline;
	json_int_t status;
	struct evbuffer *body;
	size_t pages, received;
	json_t *models;
	json_int_t fetched_at;
	struct error failure;
};

/* One request's questions to every provider, asked together. */
struct survey {
	struct exchange *exchange;
	struct fetch *fetches;
	size_t count, unanswered;
	unsigned generation;
};

/* {models, at, until} by provider, so that one's failure costs no other. */
static json_t *kept;
static unsigned generation;

static void ask(struct fetch *, const char *page);

void
models_forget(void)
{
	json_decref(kept);
	kept = NULL;
	generation++;
}

void
models_outdate(void)
{
	models_forget();
	journal_tell_take("provider.changed", NULL, NULL, 0);
}

/* A keyless provider is a server close by, whose models come and go. */
static void
keep(const struct fetch *f)
{
	if (f->survey->generation != generation ||
	    f->failure.code != ERR_NONE ||
	    json_get_bool(f->provider, "keyless"))
		return;
	if (kept == NULL)
		kept = json_object();
	json_object_set_new(kept, f->name,
	    json_pack("{s:O,s:I,s:I}", "models", f->models, "at", f->fetched_at,
		"until", (json_int_t)monotonic_ms() + KEEP_MS));
}

static bool
recall(struct fetch *f)
{
	json_int_t at, until;
	json_t *models;

	if (json_unpack(json_object_get(kept, f->name), "{s:o,s:I,s:I}",
		"models", &models, "at", &at, "until", &until) < 0 ||
	    monotonic_ms() >= until)
		return false;
	json_array_extend(f->models, models);
	f->fetched_at = at;
	return true;
}

/* Whether it is asked only on the chance that it runs on this host. */
static bool
is_unbidden(const struct fetch *f)
{
	return json_get_bool(f->provider, "predefined") &&
	    json_get_bool(f->provider, "keyless");
}

static bool
is_unused(const struct fetch *f)
{
	return f->failure.code == ERR_NOT_FOUND ||
	    (is_unbidden(f) && json_array_size(f->models) == 0);
}

static void
conclude(struct survey *s)
{
	json_t *models = json_array(), *errors = json_object();
	int64_t oldest = now_ms();
	bool live = false;

	for (struct fetch *f = s->fetches; f < s->fetches + s->count; f++) {
		if (is_unused(f))
			continue;
		live = true;
		oldest = MIN(oldest, f->fetched_at);
		if (f->failure.code == ERR_NONE)
			json_array_extend(models, f->models);
		else
			json_object_set_new(errors, f->name,
			    json_clean_string(
				f->failure.msg, strlen(f->failure.msg)));
	}
	for (size_t i = 0; !live && i < nitems(bootstrap); i++)
		model_add(models, bootstrap[i].provider, bootstrap[i].id,
		    bootstrap[i].label);
	exchange_reply_take(s->exchange, 200,
	    json_pack("{s:o,s:s,s:o,s:s,s:s}", "models", models, "source",
		live ? "live" : "bootstrap", "errors", errors, "fetchedAt",
		timestamp_of(oldest).text, "supportedModelsReviewedAt",
		"unreviewed"));
}

static void
finish(struct fetch *f)
{
	egress_call_free(&f->call);
	timer_stop(f->deadline);
	keep(f);
	if (--f->survey->unanswered == 0)
		conclude(f->survey);
}

static void
on_deadline(void *arg)
{
	struct fetch *f = arg;

	fail(&f->failure, ERR_UNAVAILABLE, "no whole list in %d seconds",
	    FETCH_MS / 1000);
	finish(f);
}

/* Returns 1 if it has asked for another page, 0 after the last, or -1. */
static int
take_page(struct fetch *f, struct error *err)
{
	struct part body = part_of_buffer(f->body);
	error_auto unreadable = { 0 };
	json_auto_t *page = json_parse(body.data, body.size, &unreadable);
	const char *reason = json_get_string(
	    json_object_get(page, "error"), "message");

	if (f->status != 200)
		return fail(err, ERR_UPSTREAM, "HTTP %d%s%.500s",
		    (int)f->status, reason ? ": " : "", reason ? reason : "");

	const char *next = model_page_read(f->provider, page, f->models, err);
	if (next == NULL)
		return -1;
	if (*next == '\0')
		return 0;
	if (f->pages == PAGES_MAX)
		return fail(
		    err, ERR_UPSTREAM, "the list has over %d pages", PAGES_MAX);
	if (strlen(next) > CURSOR_MAX)
		return fail(err, ERR_UPSTREAM,
		    "a page's cursor is over %d bytes", CURSOR_MAX);
	ask(f, next);
	return 1;
}

static void
on_list(const struct record *r, const struct error *err, void *arg)
{
	struct fetch *f = arg;

	if (err != NULL) {
		fail(&f->failure, err->code, "%s", err->msg);
		finish(f);
		return;
	}
	json_unpack(r->head, "{s?I}", "status", &f->status);
	for (size_t i = 0; i < r->nparts; i++) {
		evbuffer_add(f->body, r->parts[i].data, r->parts[i].size);
		f->received += r->parts[i].size;
	}
	if (f->received > LIST_MAX)
		fail(&f->failure, ERR_UPSTREAM, "the list is over %zu MiB",
		    LIST_MAX >> 20);
	else if (!json_get_bool(r->head, "end") ||
	    take_page(f, &f->failure) > 0)
		return;
	finish(f);
}

static void
ask(struct fetch *f, const char *page)
{
	egress_call_free(&f->call);
	evbuffer_drain(f->body, evbuffer_get_length(f->body));
	f->pages++;
	f->call = egress_call_take("model.list",
	    json_pack("{s:s,s:s*}", "provider", f->name, "page", page), NULL,
	    on_list, f);
}

static void
survey_free(struct exchange *x)
{
	struct survey *s = x->work;

	for (struct fetch *f = s->fetches; f < s->fetches + s->count; f++) {
		egress_call_free(&f->call);
		timer_free(&f->deadline);
		evbuffer_free(f->body);
		json_decref(f->models);
		error_clear(&f->failure);
	}
	free(s->fetches);
	free(s);
}

static void
survey(struct exchange *x, const struct record *reply)
{
	struct survey *s = x->work;
	json_t *provider;
	size_t i;

	x->state = json_incref(json_object_get(reply->head, "providers"));
	s->fetches = xcalloc(json_array_size(x->state), sizeof(*s->fetches));
	json_array_foreach (x->state, i, provider) {
		if (json_get_equals(provider, "baseUrl", "builtin:demo"))
			continue;

		struct fetch *f = &s->fetches[s->count++];
		*f = (struct fetch){
			.survey = s,
			.provider = provider,
			.name = json_get_string(provider, "name"),
			.deadline = timer_new(on_deadline, f),
			.body = evbuffer_new(),
			.models = json_array(),
			.fetched_at = now_ms(),
		};
		if (recall(f))
			continue;
		s->unanswered++;
		timer_start(
		    f->deadline, is_unbidden(f) ? UNBIDDEN_MS : FETCH_MS);
		ask(f, NULL);
	}
	if (s->unanswered == 0)
		conclude(s);
}

void
models_get(struct exchange *x)
{
	struct survey *s = xmalloc(sizeof(*s));

	*s = (struct survey){ x, .generation = generation };
	x->work = s;
	x->cleanup = survey_free;
	exchange_ask_take(x, "provider.list", NULL, survey);
}

void
models_refresh(struct exchange *x)
{
	models_outdate();
	models_get(x);
}

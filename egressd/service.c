#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/json.h"
#include "egressd/secret.h"
#include "egressd/service.h"

#define ANTHROPIC_BETA "anthropic-beta: thinking-binding-controls-2026-08-01"

/* An escaped subject goes between before and after, if there is an after. */
struct path {
	const char *before, *after;
};

struct service {
	const char *api;
	struct path call, first_page, later_page;
	const char *key_header; /* the key follows this */
	void (*add_headers)(char **headers);
};

static void
anthropic_headers(char **headers)
{
	headers[0] = xasprintf(
	    "anthropic-version: %s", settings.anthropic_version);
	headers[1] = xstrdup(ANTHROPIC_BETA);
}

static const struct service services[] = {
	{
	    .api = "anthropic",
	    .call = { .before = "/v1/messages" },
	    .first_page = { .before = "/v1/models?limit=1000" },
	    .later_page = { "/v1/models?limit=1000&after_id=", "" },
	    .key_header = "x-api-key: ",
	    .add_headers = anthropic_headers,
	},
	{
	    .api = "openai-chat",
	    .call = { .before = "/chat/completions" },
	    .first_page = { .before = "/models" },
	    .later_page = { "/models?after=", "" },
	    .key_header = "Authorization: Bearer ",
	},
	{
	    .api = "openai-responses",
	    .call = { .before = "/responses" },
	    .first_page = { .before = "/models" },
	    .later_page = { "/models?after=", "" },
	    .key_header = "Authorization: Bearer ",
	},
	{
	    .api = "gemini",
	    .call = { "/v1beta/models/", ":streamGenerateContent?alt=sse" },
	    .first_page = { .before = "/v1beta/models?pageSize=1000" },
	    .later_page = { "/v1beta/models?pageSize=1000&pageToken=", "" },
	    .key_header = "x-goog-api-key: ",
	},
};

static const struct service *
service_find(const char *api)
{
	for (size_t i = 0; i < nitems(services); i++)
		if (strcmp(api, services[i].api) == 0)
			return &services[i];
	return NULL;
}

static int
lacks_key(const char *name, bool predefined, struct error *err)
{
	fail(err, ERR_NOT_FOUND,
	    "provider %s has no key; store one with `muster credential set "
	    "%s-api-key:default`",
	    name, name);
	if (predefined)
		return -1;
	return fail(err, ERR_NOT_FOUND,
	    "%s, or if it needs none, say so with `muster provider add %s ... "
	    "--keyless`",
	    err->msg, name);
}

static char *
join(const char *base, const struct path *path, const char *subject)
{
	int length = (int)strlen(base);

	while (length > 0 && base[length - 1] == '/')
		length--;
	if (path->after == NULL)
		return xasprintf("%.*s%s", length, base, path->before);

	char *escaped = curl_easy_escape(NULL, subject, 0);
	if (escaped == NULL)
		abort();

	char *url = xasprintf(
	    "%.*s%s%s%s", length, base, path->before, escaped, path->after);
	curl_free(escaped);
	return url;
}

int
service_key_header(
    const json_t *provider, const char *key, char **header, struct error *err)
{
	const char *name, *api;

	if (json_read((json_t *)provider, err, "{s:s,s:s}", "name", &name,
		"api", &api) < 0)
		return -1;

	const struct service *service = service_find(api);
	if (service == NULL)
		return fail(err, ERR_INVALID,
		    "provider %s uses the API %s, which this server lacks",
		    name, api);
	if (key == NULL && !json_get_bool(provider, "keyless"))
		return lacks_key(
		    name, json_get_bool(provider, "predefined"), err);
	if (key != NULL && !secret_fits_header(key))
		return fail(err, ERR_INVALID,
		    "the key of provider %s holds a line break or another "
		    "character that no key has; store it again",
		    name);
	*header = key != NULL ? xasprintf("%s%s", service->key_header, key) :
				NULL;
	return 0;
}

int
service_target(const json_t *provider, enum endpoint endpoint,
    const char *subject, const char *key, struct target *t, struct error *err)
{
	const char *api, *base;

	if (json_read((json_t *)provider, err, "{s:s,s:s}", "api", &api,
		"baseUrl", &base) < 0 ||
	    service_key_header(provider, key, t->headers, err) < 0)
		return -1;

	const struct service *service = service_find(api);
	if (endpoint == ENDPOINT_CALL)
		t->url = join(base, &service->call, subject);
	else
		t->url = join(base,
		    *subject ? &service->later_page : &service->first_page,
		    subject);
	if (service->add_headers != NULL)
		service->add_headers(t->headers + (key != NULL));
	return 0;
}

void
target_clear(struct target *t)
{
	secret_freep(&t->url);
	for (size_t i = 0; i < nitems(t->headers); i++)
		secret_freep(&t->headers[i]);
}

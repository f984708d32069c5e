#include <curl/curl.h>
#include <fnmatch.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "egressd/route.h"
#include "egressd/secret.h"
#include "egressd/service.h"

/* These are about one connection, or say who is asking. */
static const char *const never_passed[] = { "Accept-Encoding", "Alt-Svc",
	"Authorization", "Connection", "Content-Length", "Cookie", "Expect",
	"Host", "Keep-Alive", "Proxy-*", "Set-Cookie", "TE", "Trailer",
	"Transfer-Encoding", "Upgrade", "WWW-Authenticate" };

static bool
is_never_passed(const char *name)
{
	for (size_t i = 0; i < nitems(never_passed); i++)
		if (fnmatch(never_passed[i], name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

static void
append_take(char ***list, char *item)
{
	size_t count = 0;

	while (*list != NULL && (*list)[count] != NULL)
		count++;
	*list = xreallocarray(*list, count + 2, sizeof(**list));
	(*list)[count] = item;
	(*list)[count + 1] = NULL;
}

static void
wipe(char **list)
{
	for (char **item = list; item != NULL && *item != NULL; item++)
		secret_freep(item);
	free(list);
}

/* Gives the login as Basic authentication writes it. */
static char *
add_login(struct route *r, const char *user, const char *value)
{
	const char *colon = strchr(value, ':');
	secret_auto *login = colon != NULL ? xstrdup(value) :
					     xasprintf("%s:%s", user, value);
	size_t size = sodium_base64_ENCODED_LEN(
	    strlen(login), sodium_base64_VARIANT_ORIGINAL);

	append_take(&r->secrets, xstrdup(colon != NULL ? colon + 1 : value));

	/* Some forges take the token as the user, with a stock password. */
	if (colon != NULL && colon - value >= SECRET_STREAM_MIN)
		append_take(
		    &r->secrets, xstrndup(value, (size_t)(colon - value)));
	return sodium_bin2base64(xmalloc(size), size, (unsigned char *)login,
	    strlen(login), sodium_base64_VARIANT_ORIGINAL);
}

static int
add_key(struct route *r, json_t *key, struct store *store, struct error *err)
{
	const char *header, *prefix, *name, *user = NULL;

	if (json_read(key, err, "{s:s,s:s,s:s,s?s}", "header", &header,
		"prefix", &prefix, "credential", &name, "user", &user) < 0)
		return -1;

	secret_auto *value = store_get(store, name);
	if (value == NULL)
		return fail(err, ERR_DENIED,
		    "the credential %s is not stored; the user can store it "
		    "with `muster credential set %s`",
		    name, name);

	char *sent = user != NULL ? add_login(r, user, value) : xstrdup(value);
	append_take(&r->secrets, sent);
	if (strlen(value) > STORE_API_KEY_MAX || !secret_fits_header(sent))
		return fail(err, ERR_DENIED,
		    "the credential %s must be one line of at most %d ASCII "
		    "characters; store it again",
		    name, STORE_API_KEY_MAX);
	append_take(&r->headers, xasprintf("%s: %s%s", header, prefix, sent));
	return 0;
}

static int
add_provider_key(struct route *r, struct store *store, struct error *err)
{
	const json_t *provider = json_object_get(r->plan, "provider");
	char *header;

	if (provider == NULL)
		return 0;

	char *key = store_key(store, json_get_string(provider, "name") ?: "",
	    json_get_string(r->plan, "agent"));
	append_take(&r->secrets, key);
	/* An engine would take a 404 to be about its model. */
	if (service_key_header(provider, key, &header, err) < 0)
		return fail(err, ERR_DENIED, "%s", err->msg);
	append_take(&r->headers, header);
	return 0;
}

static bool
sets_header(const json_t *plan, const char *name)
{
	const json_t *keys = json_object_get(plan, "keys");
	json_t *headers = json_object_get(plan, "headers");
	const json_t *value;
	const char *own;

	for (size_t i = 0; i < json_array_size(keys); i++)
		if (strcasecmp(name,
			json_get_string(json_array_get(keys, i), "header")) ==
		    0)
			return true;
	json_object_foreach (headers, own, value)
		if (strcasecmp(name, own) == 0)
			return true;
	return false;
}

static bool
passes(const json_t *plan, const char *line)
{
	const json_t *patterns = json_object_get(plan, "pass");
	char_auto *name = xstrndup(line, strcspn(line, ":"));

	if (!secret_fits_header(line) || strchr(name, ' ') != NULL ||
	    is_never_passed(name) || sets_header(plan, name))
		return false;
	for (size_t i = 0; i < json_array_size(patterns); i++)
		if (fnmatch(json_string_value(json_array_get(patterns, i)),
			name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

int
route_open(struct route *r, json_t *plan, char *const *client_headers,
    struct store *store, struct error *err)
{
	const char *url, *name;
	json_t *keys, *headers, *value;

	r->plan = json_incref(plan);
	if (json_read(plan, err, "{s:s,s:o,s:o}", "url", &url, "keys", &keys,
		"headers", &headers) < 0 ||
	    add_provider_key(r, store, err) < 0)
		return -1;
	for (size_t i = 0; i < json_array_size(keys); i++)
		if (add_key(r, json_array_get(keys, i), store, err) < 0)
			return -1;
	json_object_foreach (headers, name, value)
		append_take(&r->headers,
		    xasprintf("%s: %s", name, json_string_value(value)));
	for (; *client_headers != NULL; client_headers++)
		if (passes(plan, *client_headers))
			append_take(&r->headers, xstrdup(*client_headers));
	return 0;
}

void
route_clear(struct route *r)
{
	json_decref(r->plan);
	wipe(r->headers);
	wipe(r->secrets);
	*r = (struct route){ 0 };
}

void
route_blank(const struct route *r, char *bytes, size_t size)
{
	for (char **s = r->secrets; s != NULL && *s != NULL; s++)
		secret_blank(bytes, size, *s);
}

size_t
route_screen(const struct route *r, char *bytes, size_t size)
{
	size_t safe = size;

	for (char **s = r->secrets; s != NULL && *s != NULL; s++) {
		size_t clear = secret_screen(bytes, size, *s);

		safe = clear < safe ? clear : safe;
	}
	return safe;
}

bool
route_shows_header(const char *name)
{
	/* The body has been decoded, so that it can be screened. */
	return !is_never_passed(name) &&
	    strcasecmp(name, "Content-Encoding") != 0;
}

static char *
part_of(CURLU *url, CURLUPart which, unsigned flags)
{
	char *part = NULL;

	curl_url_get(url, which, &part, flags);

	char *copy = xstrdup(part != NULL ? part : "");
	curl_free(part);
	return copy;
}

static char *
origin_of(CURLU *url)
{
	char_auto *scheme = part_of(url, CURLUPART_SCHEME, 0);
	char_auto *host = part_of(url, CURLUPART_HOST, 0);
	char_auto *port = part_of(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);

	return xasprintf("%s://%s:%s", scheme, host, port);
}

static void
url_freep(CURLU **url)
{
	curl_url_cleanup(*url);
}

/* No redirect is followed here, so each request with a key has been judged. */
char *
route_redirect(const struct route *r, const char *location, struct error *err)
{
	__attribute__((cleanup(url_freep))) CURLU *url = curl_url();
	const char *front = json_get_string(r->plan, "front");

	curl_url_set(url, CURLUPART_URL, json_get_string(r->plan, "url"), 0);

	char_auto *from = origin_of(url);
	if (curl_url_set(url, CURLUPART_URL, location, 0) != CURLUE_OK) {
		fail(err, ERR_UPSTREAM,
		    "the service redirects to a bad address");
		return NULL;
	}

	char_auto *to = origin_of(url);
	char_auto *whole = part_of(url, CURLUPART_URL, 0);
	char_auto *path = part_of(url, CURLUPART_PATH, 0);
	char_auto *query = part_of(url, CURLUPART_QUERY, 0);
	if (strcasecmp(from, to) != 0)
		return char_steal(&whole);
	if (front != NULL)
		return xasprintf(
		    "%s%s%s%s", front, path, *query ? "?" : "", query);
	fail(err, ERR_UPSTREAM,
	    "the service has moved to %s; the user can configure that address",
	    whole);
	return NULL;
}

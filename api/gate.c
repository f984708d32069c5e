#include <string.h>

#include "api/gate.h"
#include "common/alloc.h"
#include "common/id.h"

/* The length of HOST in HOST[:PORT]. */
static size_t
host_length(const char *authority, size_t size)
{
	size_t end = size;

	while (
	    end > 0 && authority[end - 1] >= '0' && authority[end - 1] <= '9')
		end--;
	return end > 0 && end < size && authority[end - 1] == ':' ? end - 1 :
								    size;
}

static bool
same_host(const char *authority, const char *other, size_t other_size)
{
	size_t n = host_length(authority, strlen(authority));

	return n == host_length(other, other_size) &&
	    strncasecmp(authority, other, n) == 0;
}

static bool
is_loopback(const char *authority)
{
	static const char *const names[] = { "localhost", "127.0.0.1",
		"[::1]" };

	for (size_t i = 0; i < nitems(names); i++)
		if (same_host(authority, names[i], strlen(names[i])))
			return true;
	return false;
}

static const char *
after_scheme(const char *url)
{
	const char *mark = strstr(url, "://");

	return mark != NULL ? mark + 3 : "";
}

bool
gate_is_web_origin(const struct settings *s, const char *origin)
{
	for (const char *p = s->web_origins; origin != NULL && *p != '\0';) {
		size_t n = strcspn(p, ", ");

		if (n > 0 && n == strlen(origin) && strncmp(p, origin, n) == 0)
			return true;
		p += n + strspn(p + n, ", ");
	}
	return false;
}

int
gate_check(const struct settings *s, const char *host, const char *origin,
    struct error *err)
{
	const char *public = after_scheme(s->public_url);
	size_t public_size = strcspn(public, "/");
	size_t origin_size = (size_t)(public - s->public_url) + public_size;

	if (host != NULL && !is_loopback(host) &&
	    !(public_size > 0 && same_host(host, public, public_size)))
		return fail(err, ERR_DENIED,
		    "this Host is not allowed; set public_url in muster.conf "
		    "to "
		    "serve under another name");
	if (origin == NULL || is_loopback(after_scheme(origin)) ||
	    gate_is_web_origin(s, origin) ||
	    (public_size > 0 && strlen(origin) == origin_size &&
		strncasecmp(origin, s->public_url, origin_size) == 0))
		return 0;
	return fail(err, ERR_DENIED,
	    "this Origin is not allowed; list it under web_origins in "
	    "muster.conf");
}

const char *
gate_token(const char *authorization)
{
	static const char scheme[] = "Bearer ";

	if (authorization == NULL ||
	    strncasecmp(authorization, scheme, strlen(scheme)) != 0)
		return NULL;
	return authorization + strlen(scheme);
}

bool
gate_bears(const char *authorization, const char *token)
{
	const char *offered = gate_token(authorization);

	return offered != NULL && *token != '\0' &&
	    secret_equal(offered, token);
}

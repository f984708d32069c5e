#include <ctype.h>
#include <event2/http.h>
#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "common/relay/surface.h"

#define MOBILE "/mobile/v1/"
#define TARGET_MAX 16384
#define HEADERS_MAX 64
#define HEADER_MAX 8192
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

/* Some servers decode twice, or take a backslash for a slash. */
static bool
could_climb(const char *path)
{
	size_t size;
	char_auto *decoded = evhttp_uridecode(path, 0, &size);
	char_auto *closed = xasprintf("%s/", decoded);

	return size != strlen(decoded) || strstr(closed, "/../") != NULL ||
	    strstr(closed, "/./") != NULL || strchr(closed, '\\') != NULL ||
	    strcasestr(closed, "%2e") != NULL ||
	    strcasestr(closed, "%2f") != NULL ||
	    strcasestr(closed, "%5c") != NULL;
}

bool
surface_holds(const char *target, bool websocket)
{
	char_auto *path = xstrndup(target, strcspn(target, "?"));

	if (strlen(target) > TARGET_MAX)
		return false;
	for (const char *c = target; *c != '\0'; c++)
		if (*c <= ' ' || *c > '~' || *c == '#')
			return false;
	if (websocket)
		return strcmp(path, "/ws/chat") == 0;
	return strncmp(path, MOBILE, strlen(MOBILE)) == 0 && !could_climb(path);
}

/* The last two would reach every server in the relay's zone. */
static bool
stays_behind(const char *name)
{
	static const char *const names[] = { "connection", "content-length",
		"expect", "host", "keep-alive", "te", "trailer",
		"transfer-encoding", "upgrade", RELAY_CREDENTIAL_HEADER,
		"set-cookie", "cookie" };

	for (size_t i = 0; i < nitems(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return strncmp(name, "sec-websocket-", strlen("sec-websocket-")) == 0 ||
	    strncmp(name, "proxy-", strlen("proxy-")) == 0;
}

/* A strict client would refuse the whole message for one. */
static bool
has_controls(const char *value)
{
	for (const char *c = value; *c != '\0'; c++)
		if (iscntrl((unsigned char)*c) && *c != '\t')
			return true;
	return false;
}

void
surface_add_header(json_t *headers, const char *given, const char *value)
{
	char_auto *name = xstrdup(given);

	for (char *c = name; *c != '\0'; c++)
		*c = (char)tolower((unsigned char)*c);
	if (*name == '\0' || name[strspn(name, NAME_LETTERS)] != '\0' ||
	    stays_behind(name) || has_controls(value) ||
	    strlen(name) + strlen(value) > HEADER_MAX ||
	    json_object_size(headers) == HEADERS_MAX ||
	    json_object_get(headers, name) != NULL)
		return;
	json_object_set_new(
	    headers, name, json_clean_string(value, strlen(value)));
}

json_t *
surface_headers(json_t *given)
{
	json_t *headers = json_object(), *value;
	const char *name;

	json_object_foreach (given, name, value)
		if (json_is_string(value))
			surface_add_header(
			    headers, name, json_string_value(value));
	return headers;
}

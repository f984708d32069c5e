#include <string.h>

#include "common/alloc.h"
#include "common/relay/place.h"

bool
place_is_secure(const char *url)
{
	return strstr(url, "://")[-1] == 's' && strncmp(url, "ws:", 3) != 0;
}

char *
place_authority(const char *url)
{
	const char *start = strstr(url, "://") + 3;

	return xstrndup(start, strcspn(start, "/"));
}

char *
place_join(const char *url, const char *path)
{
	size_t size = strlen(url);

	while (url[size - 1] == '/')
		size--;
	return xasprintf("%.*s%s", (int)size, url, path);
}

char *
place_zone(const char *url, const char *address)
{
	char_auto *authority = place_authority(url);
	char *port = strrchr(authority, ':');
	size_t n = strlen(address);

	if (port != NULL && strcmp(port, ":443") == 0)
		*port = '\0';
	return xstrdup(
	    strncasecmp(authority, address, n) == 0 && authority[n] == '.' ?
		authority + n + 1 :
		authority);
}

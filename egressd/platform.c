#include <sodium.h>
#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/json.h"
#include "egressd/platform.h"
#include "egressd/secret.h"

#define PATH_TOKEN_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:_-"

char *
platform_secret(struct store *store, const char *channel, const char *secret,
    struct error *err)
{
	char_auto *name = platform_credential(channel ?: "", secret);
	char *value = store_get(store, name);

	if (value == NULL)
		fail(err, ERR_NOT_FOUND,
		    "the credential %s is not stored; store it with `muster "
		    "credential set`",
		    name);
	return value;
}

static bool
is_under(const char *url, const char *start)
{
	return start != NULL && strncmp(url, start, strlen(start)) == 0 &&
	    url[strlen(start)] == '/';
}

/* Only there, since anywhere else the platform might show it to others. */
static char *
url_with_token(const struct platform *p, const char *base, const char *path,
    const char *token)
{
	for (const char *const *start = p->token_paths; *start != NULL;
	     start++) {
		char_auto *marked = xasprintf("%s" TOKEN_MARK, *start);

		if (is_under(path, marked))
			return xasprintf("%s%s%s%s", base, *start, token,
			    path + strlen(marked));
	}
	return NULL;
}

static char *
url_for_bearer(const struct platform *p, const char *base, const char *path)
{
	if (*path == '/')
		return xasprintf("%s%s", base, path);
	return is_under(path, base) || is_under(path, p->media_url) ?
	    xstrdup(path) :
	    NULL;
}

int
platform_target(const struct platform *p, const char *base_url,
    const json_t *asked, const char *token, struct target *t, struct error *err)
{
	const char *path = json_get_string(asked, "path") ?: "";
	const char *type = json_get_string(asked, "type");
	const char *base = base_url ?: p->base_url;
	bool in_path = p->token_paths[0] != NULL;
	char **header = t->headers;

	if (in_path ? token[strspn(token, PATH_TOKEN_CHARACTERS)] != '\0' :
		      !secret_fits_header(token))
		return fail(err, ERR_DENIED,
		    "the token holds a character that no token of %s has; "
		    "store it again",
		    p->title);
	t->url = in_path ? url_with_token(p, base, path, token) :
			   url_for_bearer(p, base, path);
	if (t->url == NULL || !secret_fits_header(path) ||
	    !secret_fits_header(type ?: ""))
		return fail(err, ERR_INVALID,
		    "the token is not sent to that address, which is not one "
		    "of "
		    "%s's",
		    p->title);
	if (!in_path)
		*header++ = xasprintf("Authorization: Bearer %s", token);
	if (type != NULL)
		*header = xasprintf("Content-Type: %s", type);
	return 0;
}

static char *
signature(const char *key, const struct part *body)
{
	unsigned char mac[crypto_auth_hmacsha256_BYTES];
	crypto_auth_hmacsha256_state state;
	size_t size = 2 * sizeof(mac) + 1;

	crypto_auth_hmacsha256_init(
	    &state, (const unsigned char *)key, strlen(key));
	crypto_auth_hmacsha256_update(
	    &state, (const unsigned char *)body->data, body->size);
	crypto_auth_hmacsha256_final(&state, mac);
	return sodium_bin2hex(xmalloc(size), size, mac, sizeof(mac));
}

int
platform_verify(struct store *store, json_t *asked, const struct part *body,
    struct error *err)
{
	const char *channel, *secret, *proof;

	if (json_read(asked, err, "{s:s,s:s,s:s}", "channel", &channel,
		"secret", &secret, "proof", &proof) < 0)
		return -1;

	secret_auto *key = platform_secret(store, channel, secret, err);
	if (key == NULL)
		return -1;

	secret_auto *right = body != NULL ? signature(key, body) : xstrdup(key);
	if (!secret_equal(proof, right))
		return fail(err, ERR_DENIED, "the %s does not match", secret);
	return 0;
}

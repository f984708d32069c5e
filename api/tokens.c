#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "api/tokens.h"
#include "common/alloc.h"
#include "common/child.h"
#include "common/id.h"
#include "common/json.h"

static struct {
	const char *name, *field;
	char *rotated;
} tokens[] = {
	[BEARER_ADMIN] = { .name = "admin", .field = "admin_token" },
	[BEARER_CHAT] = { .name = "chat", .field = "chat_token" },
};

const char *
bearer_name(enum bearer b)
{
	return tokens[b].name;
}

char *
bearer_actor(enum bearer b, const json_t *pass)
{
	if (b == BEARER_ADMIN && pass != NULL)
		return xstrdup("console");
	return pass != NULL ?
	    xasprintf("device:%s", json_get_string(pass, "name")) :
	    xstrdup(bearer_name(b));
}

bool
pass_is_revoked(const json_t *pass, const json_t *keys)
{
	for (size_t i = 0; pass != NULL && i < json_array_size(keys); i++)
		if (json_equal(
			json_array_get(keys, i), json_object_get(pass, "key")))
			return false;
	return pass != NULL;
}

const char *
token_of(enum bearer b)
{
	return tokens[b].rotated ?: child_get(tokens[b].field);
}

bool
token_adopt(enum bearer b, const struct control_message *m)
{
	const char *next = control_get(m, tokens[b].field);

	if (*next == '\0' || strcmp(next, token_of(b)) == 0)
		return false;
	free(tokens[b].rotated);
	tokens[b].rotated = xstrdup(next);
	return true;
}

char *
token_digest(const char *token)
{
	unsigned char hash[crypto_generichash_BYTES];

	crypto_generichash(hash, sizeof(hash), (const unsigned char *)token,
	    strlen(token), NULL, 0);
	return base64_encode(
	    hash, sizeof(hash), sodium_base64_VARIANT_ORIGINAL);
}

char *
token_bind(enum bearer b, const char *secret)
{
	char_auto *both = xasprintf("%s %s", token_of(b), secret);

	return token_digest(both);
}

#include <sodium.h>
#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/json.h"
#include "common/relay/claims.h"

#define BASE64URL sodium_base64_VARIANT_URLSAFE_NO_PADDING

char *
claims_sign_take(json_t *claims, const unsigned char *seed)
{
	unsigned char public[crypto_sign_PUBLICKEYBYTES],
	    secret[crypto_sign_SECRETKEYBYTES], signature[crypto_sign_BYTES];
	char_auto *text = json_text(claims);
	char_auto *body = base64_encode(text, strlen(text), BASE64URL);

	json_decref(claims);
	crypto_sign_seed_keypair(public, secret, seed);
	crypto_sign_detached(
	    signature, NULL, (unsigned char *)body, strlen(body), secret);
	sodium_memzero(secret, sizeof(secret));

	char_auto *mark = base64_encode(
	    signature, sizeof(signature), BASE64URL);
	return xasprintf("%s.%s", body, mark);
}

char *
claims_public_key(const unsigned char *seed)
{
	unsigned char public[crypto_sign_PUBLICKEYBYTES],
	    secret[crypto_sign_SECRETKEYBYTES];

	crypto_sign_seed_keypair(public, secret, seed);
	sodium_memzero(secret, sizeof(secret));
	return base64_encode(public, sizeof(public), BASE64URL);
}

char *
claims_digest(const char *secret)
{
	unsigned char hash[crypto_hash_sha256_BYTES];
	size_t size = 2 * sizeof(hash) + 1;

	crypto_hash_sha256(hash, (const unsigned char *)secret, strlen(secret));
	return sodium_bin2hex(xmalloc(size), size, hash, sizeof(hash));
}

static bool
decode(const char *text, unsigned char *bytes, size_t wanted)
{
	size_t size;

	return sodium_base642bin(bytes, wanted, text, strlen(text), NULL, &size,
		   NULL, BASE64URL) == 0 &&
	    size == wanted;
}

bool
claims_is_key(const char *text)
{
	unsigned char key[crypto_sign_PUBLICKEYBYTES];

	return decode(text, key, sizeof(key)) &&
	    crypto_core_ed25519_is_valid_point(key);
}

json_t *
claims_peek(const char *token)
{
	error_auto ignored = { 0 };
	size_t size;

	if (token == NULL || !secret_is_token(token) ||
	    strchr(token, '.') == NULL)
		return NULL;

	char_auto *body = xstrndup(token, strcspn(token, "."));
	char_auto *text = base64_decode(body, BASE64URL, &size);
	json_auto_t *claims = text ? json_parse(text, size, &ignored) : NULL;
	return json_is_object(claims) ? json_incref(claims) : NULL;
}

json_t *
claims_verify(const char *token, const char *public_key)
{
	unsigned char key[crypto_sign_PUBLICKEYBYTES],
	    signature[crypto_sign_BYTES];
	const char *dot = token != NULL ? strchr(token, '.') : NULL;

	if (dot == NULL || !decode(public_key, key, sizeof(key)) ||
	    !decode(dot + 1, signature, sizeof(signature)) ||
	    crypto_sign_verify_detached(signature, (const unsigned char *)token,
		(size_t)(dot - token), key) != 0)
		return NULL;
	return claims_peek(token);
}

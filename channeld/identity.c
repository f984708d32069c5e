#include <fcntl.h>
#include <sodium.h>
#include <string.h>

#include "channeld/identity.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/id.h"
#include "common/json.h"
#include "common/relay/claims.h"

#define KEY_FILE "relay-gateway-key"
#define ID_FILE "relay-gateway-id"
#define FILE_MAX 4096
#define PEM_BEGIN "-----BEGIN PRIVATE KEY-----"
#define PEM_END "-----END PRIVATE KEY-----"

/* In PKCS#8 an Ed25519 key is always these bytes and its seed (RFC 8410). */
static const unsigned char der_prefix[] = { 0x30, 0x2e, 0x02, 0x01, 0x00, 0x30,
	0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x04, 0x22, 0x04, 0x20 };

#define DER_SIZE (sizeof(der_prefix) + crypto_sign_SEEDBYTES)
#define SEED (key_der + sizeof(der_prefix))

static unsigned char key_der[DER_SIZE];

static char *
new_key(void)
{
	unsigned char der[DER_SIZE];

	memcpy(der, der_prefix, sizeof(der_prefix));
	randombytes_buf(der + sizeof(der_prefix), crypto_sign_SEEDBYTES);

	char_auto *body = base64_encode(
	    der, sizeof(der), sodium_base64_VARIANT_ORIGINAL);
	return xasprintf(PEM_BEGIN "\n%s\n" PEM_END "\n", body);
}

static char *
new_id(void)
{
	return xstrdup(uuid_new().text);
}

static char *
read_or_make(const char *name, char *(*make)(void), struct error *err)
{
	char_auto *text = file_read(AT_FDCWD, name, FILE_MAX, NULL, err);

	if (text != NULL || err->code != ERR_NOT_FOUND)
		return char_steal(&text);
	text = make();
	if (file_replace(AT_FDCWD, name, text, strlen(text), err) < 0)
		return NULL;
	return char_steal(&text);
}

static int
read_seed(char *pem, unsigned char *der, struct error *err)
{
	const char *body = strstr(pem, PEM_BEGIN), *end;
	size_t size = 0;

	if (body != NULL) {
		body += strlen(PEM_BEGIN);
		if (sodium_base642bin(der, DER_SIZE, body, strlen(body),
			" \r\n", &size, &end,
			sodium_base64_VARIANT_ORIGINAL) < 0)
			size = 0;
	}
	sodium_memzero(pem, strlen(pem));
	if (size != DER_SIZE ||
	    memcmp(der, der_prefix, sizeof(der_prefix)) != 0)
		return fail(err, ERR_INVALID,
		    "identity/" KEY_FILE
		    " is not an Ed25519 key in PEM; restore "
		    "it, or remove it to get a new identity");
	return 0;
}

json_t *
identity_load(const char *chosen_id, struct error *err)
{
	char_auto *pem = read_or_make(KEY_FILE, new_key, err);

	if (pem == NULL || read_seed(pem, key_der, err) < 0)
		return NULL;

	char_auto *public_key = claims_public_key(SEED);
	char_auto *id = *chosen_id ? xstrdup(chosen_id) :
				     read_or_make(ID_FILE, new_id, err);
	if (id == NULL)
		return NULL;
	return json_pack("{s:o,s:s}", "gatewayId",
	    json_clean_string(id, strcspn(id, " \r\n")), "publicKey",
	    public_key);
}

/* Without jti, two that are made in one second would be a replay. */
char *
identity_prove(const char *address, const char *audience)
{
	json_int_t now = now_ms() / 1000;

	return claims_sign_take(
	    json_pack("{s:s,s:s,s:I,s:I,s:s}", "gatewayId", address, "aud",
		audience, "iat", now, "exp", now + PROOF_SECONDS, "jti",
		uuid_new().text),
	    SEED);
}

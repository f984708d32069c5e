#include <openssl/evp.h>
#include <sodium.h>
#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/text.h"
#include "import/credentials.h"
#include "import/home.h"
#include "import/records.h"
#include "import/values.h"

#define STORE "credentials.enc"
#define KEY_FILE "secret.key"
#define KEY_BYTES 32
#define IV_BYTES 12
#define TAG_BYTES 16

#define API_KEY "-api-key:"
#define REFRESH "-oauth-refresh:"
#define EXPIRY "-oauth-expires:"

/* NULL unless it has *size bytes, or any number if that is 0. */
static char *
bytes_of(const json_t *object, const char *key, size_t *size)
{
	size_t wanted = *size;
	char_auto *bytes = base64_decode(json_get_string(object, key) ?: "?",
	    sodium_base64_VARIANT_ORIGINAL, size);

	return wanted == 0 || *size == wanted ? char_steal(&bytes) : NULL;
}

static bool
decrypt(const void *key, const void *iv, void *tag, void *text, int size)
{
	EVP_CIPHER_CTX *c = EVP_CIPHER_CTX_new();
	unsigned char none[1];
	int n;
	bool sound = c != NULL &&
	    EVP_DecryptInit_ex(c, EVP_aes_256_gcm(), NULL, key, iv) &&
	    EVP_DecryptUpdate(c, text, &n, text, size) &&
	    EVP_CIPHER_CTX_ctrl(c, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag) &&
	    EVP_DecryptFinal_ex(c, none, &n);

	EVP_CIPHER_CTX_free(c);
	return sound;
}

static json_t *
open_store(const json_t *sealed, struct error *err)
{
	json_auto_t *secret = home_json(KEY_FILE, JSON_OBJECT, err);
	size_t size = 0;
	char_auto *key = bytes_of(secret, "key", &(size_t){ KEY_BYTES });
	char_auto *iv = bytes_of(sealed, "iv", &(size_t){ IV_BYTES });
	char_auto *tag = bytes_of(sealed, "tag", &(size_t){ TAG_BYTES });
	char_auto *text = bytes_of(sealed, "ciphertext", &size);

	if (secret == NULL)
		return NULL;
	if (key == NULL || iv == NULL || tag == NULL || text == NULL ||
	    !decrypt(key, iv, tag, text, (int)size)) {
		fail(err, ERR_INVALID,
		    "it is damaged, or " KEY_FILE " is not its key");
		return NULL;
	}

	json_auto_t *entries = json_parse(text, size, err);
	if (json_is_object(entries))
		return json_incref(entries);
	fail(err, ERR_INVALID, "it does not hold a JSON object");
	return NULL;
}

/* Such a token lasts hours, and would then hide a good key stored after it. */
static bool
is_sign_in(const json_t *entries, const char *name)
{
	const char *label = strstr(name, API_KEY);

	if (label == NULL)
		return strstr(name, REFRESH) || strstr(name, EXPIRY);

	char_auto *refresh = xasprintf("%.*s" REFRESH "%s", (int)(label - name),
	    name, label + strlen(API_KEY));
	return !text_blank(json_get_string(entries, refresh) ?: "");
}

static const char *
objection(const json_t *entries, const char *name)
{
	const char *value = json_get_string(entries, name);

	if (value == NULL || text_blank(value))
		return "it is empty";
	if (ends_with(name, ":whatsapp-auth"))
		return "it is for a linked WhatsApp account";
	if (is_sign_in(entries, name))
		return "it is part of an OAuth sign-in, which Muster does not "
		       "renew; store an API key with `muster credential set`";
	return NULL;
}

json_t *
credentials_emit(void)
{
	json_auto_t *sealed = home_json_or_report(STORE, JSON_OBJECT);
	error_auto err = { 0 };
	json_auto_t *entries = sealed != NULL ? open_store(sealed, &err) : NULL;
	json_t *names = json_array(), *value;
	const char *name;

	if (sealed != NULL && entries == NULL)
		emit_failure("file", STORE, &err);
	json_object_foreach (entries, name, value) {
		const char *why = objection(entries, name);

		if (why != NULL) {
			emit_omission("credential", name, "%s", why);
			continue;
		}
		emit_take(json_pack("{s:s,s:s,s:O}", "type", "credential",
		    "name", name, "value", value));
		json_array_append_new(names, json_string(name));
	}
	return names;
}

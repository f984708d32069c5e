#include <errno.h>
#include <fcntl.h>
#include <openssl/pem.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/id.h"
#include "common/owner.h"
#include "common/text.h"
#include "import/home.h"
#include "import/identity.h"
#include "import/records.h"

/* channeld's files have Dash's names. */
#define FOLDER "identity"
#define KEY_FILE "relay-gateway-key"
#define ID_FILE "relay-gateway-id"
#define TLS_FILE "lan-tls-identity.json"

#define PEM_MAX 16384
#define ID_MAX 256

/* Each adds its file's content to files, and what is public to shown. */
typedef int part_fn(json_t *files, json_t *shown, struct error *);

static EVP_PKEY *
private_key(const char *pem)
{
	BIO *in = BIO_new_mem_buf(pem, -1);
	EVP_PKEY *key = PEM_read_bio_PrivateKey(in, NULL, NULL, "");

	BIO_free(in);
	return key;
}

/* Written anew, so that channeld never meets an editor's additions. */
static json_t *
pem_of(EVP_PKEY *key)
{
	BIO *out = BIO_new(BIO_s_mem());
	char *pem = NULL;

	PEM_write_bio_PrivateKey(out, key, NULL, NULL, 0, NULL, NULL);

	long size = BIO_get_mem_data(out, &pem);
	json_t *text = json_stringn(pem, (size_t)size);
	BIO_free(out);
	return text;
}

static int
read_key(json_t *files, json_t *shown, struct error *err)
{
	char_auto *pem = home_text(KEY_FILE, PEM_MAX, err);
	unsigned char raw[crypto_sign_PUBLICKEYBYTES];
	size_t size = sizeof(raw);

	if (pem == NULL)
		return -1;

	EVP_PKEY *key = private_key(pem);
	bool sound = key != NULL && EVP_PKEY_is_a(key, "ED25519") &&
	    EVP_PKEY_get_raw_public_key(key, raw, &size);
	if (sound) {
		char_auto *text = base64_encode(
		    raw, size, sodium_base64_VARIANT_URLSAFE_NO_PADDING);

		json_object_set_new(files, KEY_FILE, pem_of(key));
		json_object_set_new(shown, "publicKey", json_string(text));
	}
	EVP_PKEY_free(key);
	return sound ?
	    0 :
	    fail(err, ERR_INVALID, KEY_FILE " is not an Ed25519 key in PEM");
}

static int
read_id(json_t *files, json_t *shown, struct error *err)
{
	char_auto *text = home_text(ID_FILE, ID_MAX, err);

	if (text == NULL)
		return -1;

	char_auto *id = text_trim(text);
	if (*id == '\0')
		return fail(err, ERR_NOT_FOUND, ID_FILE " is empty");
	if (strpbrk(id, " \t\r\n") != NULL)
		return fail(err, ERR_INVALID, ID_FILE " must hold one word");
	json_object_set_new(files, ID_FILE, json_string(id));
	json_object_set_new(shown, "gatewayId", json_string(id));
	return 0;
}

/* An earlier Dash kept the two in files of their own. */
static json_t *
read_pair(struct error *err)
{
	json_t *pair = home_json(TLS_FILE, JSON_OBJECT, err);

	if (pair != NULL || err->code != ERR_NOT_FOUND)
		return pair;

	char_auto *certificate = home_text("lan-tls-cert.pem", PEM_MAX, err);
	char_auto *key = certificate != NULL ?
	    home_text("lan-tls-key.pem", PEM_MAX, err) :
	    NULL;
	if (certificate != NULL && key == NULL)
		err->code = ERR_INVALID;
	return json_pack(
	    "{s:s,s:s}", "privateKey", key, "certificate", certificate);
}

static int
read_certificate(json_t *files, json_t *shown, struct error *err)
{
	json_auto_t *pair = read_pair(err);
	const char *pem = json_get_string(pair, "certificate") ?: "";
	unsigned char hash[crypto_hash_sha256_BYTES];
	char hex[2 * sizeof(hash) + 1];

	if (pair == NULL)
		return -1;

	BIO *in = BIO_new_mem_buf(pem, -1);
	X509 *certificate = PEM_read_bio_X509(in, NULL, NULL, "");
	EVP_PKEY *key = private_key(json_get_string(pair, "privateKey") ?: "");
	bool sound = certificate != NULL && key != NULL &&
	    strlen(pem) <= PEM_MAX &&
	    X509_check_private_key(certificate, key) &&
	    X509_digest(certificate, EVP_sha256(), hash, NULL);
	if (sound) {
		json_auto_t *clean = json_pack(
		    "{s:o,s:s}", "privateKey", pem_of(key), "certificate", pem);
		char_auto *text = json_text(clean);

		json_object_set_new(files, TLS_FILE, json_string(text));
		json_object_set_new(shown, "certificateSha256",
		    json_string(
			sodium_bin2hex(hex, sizeof(hex), hash, sizeof(hash))));
	}
	EVP_PKEY_free(key);
	X509_free(certificate);
	BIO_free(in);
	return sound ? 0 :
		       fail(err, ERR_INVALID,
			   "the LAN certificate is damaged, or its key is "
			   "another's");
}

/* All that the home has, or nothing: half an identity serves no phone. */
static int
read_identity(json_t *files, json_t *shown, struct error *err)
{
	static part_fn *const parts[] = { read_key, read_id, read_certificate };

	for (size_t i = 0; i < nitems(parts); i++)
		if (parts[i](files, shown, err) < 0 &&
		    err->code != ERR_NOT_FOUND)
			return -1;
	return 0;
}

void
identity_emit(void)
{
	json_auto_t *files = json_object();
	json_auto_t *shown = json_object();
	error_auto err = { 0 };

	if (read_identity(files, shown, &err) < 0)
		emit_failure("identity", "of the gateway", &err);
	else if (json_object_size(files) > 0)
		emit_take(json_pack("{s:s,s:s,s:O}", "type", "identity", "name",
		    "of the gateway", "body", shown));
}

static int
put(int folder, const char *name, const char *content, struct error *err)
{
	char_auto *old = file_read(folder, name, HOME_FILE_MAX, NULL, err);
	char_auto *kept = xasprintf("%s.%s", name, timestamp_of(now_ms()).text);

	if (old == NULL && err->code != ERR_NOT_FOUND)
		return -1;
	if (old != NULL && strcmp(old, content) == 0)
		return 0;
	if (old != NULL &&
	    file_replace(folder, kept, old, strlen(old), err) < 0)
		return -1;
	return file_replace(folder, name, content, strlen(content), err);
}

int
identity_install(int data_dir, struct error *err)
{
	json_auto_t *files = json_object();
	json_auto_t *shown = json_object();
	const json_t *content;
	const char *name;

	if (read_identity(files, shown, err) < 0)
		return -1;

	fd_auto folder = openat(
	    data_dir, FOLDER, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (folder < 0)
		return fail(err, ERR_SYSTEM,
		    "cannot open the data directory's folder " FOLDER ": %m");
	if (owner_become(folder, err) < 0)
		return -1;
	json_object_foreach (files, name, content)
		if (put(folder, name, json_string_value(content), err) < 0)
			return -1;
	return 0;
}

#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sodium.h>
#include <string.h>
#include <sys/file.h>

#include "api/tls.h"
#include "channeld/certificate.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/file.h"
#include "common/json.h"

#define FILE_NAME "lan-tls-identity.json"
#define FILE_MAX 65536

#define COMMON_NAME "Dash Gateway"
#define BACKDATED_SECONDS 300 /* for a phone whose clock is behind */
#define YEARS 10
#define SERIAL_BITS 127

static bool
add_extension(X509 *certificate, int kind, const char *value)
{
	X509_EXTENSION *e = X509V3_EXT_nconf_nid(NULL, NULL, kind, value);
	bool added = e != NULL && X509_add_ext(certificate, e, -1);

	X509_EXTENSION_free(e);
	return added;
}

static char *
alternative_names(const struct control_message *m)
{
	buffer_auto *names = evbuffer_new();

	buffer_add_string(names, "DNS:localhost,IP:127.0.0.1,IP:::1");
	for (const char *a = NULL; (a = control_next(m, "address", a)) != NULL;)
		evbuffer_add_printf(names, ",IP:%s", a);
	return buffer_string(names);
}

static bool
set_serial(X509 *certificate)
{
	BIGNUM *serial = BN_new();
	bool set = serial != NULL &&
	    BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
	    BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate));

	BN_free(serial);
	return set;
}

static bool
set_validity(X509 *certificate)
{
	time_t now = time(NULL);
	struct tm end;

	gmtime_r(&now, &end);
	end.tm_year += YEARS;
	return ASN1_TIME_set(
		   X509_getm_notBefore(certificate), now - BACKDATED_SECONDS) &&
	    ASN1_TIME_set(X509_getm_notAfter(certificate), timegm(&end));
}

static bool
sign(X509 *c, EVP_PKEY *key, const char *names)
{
	X509_NAME *name = X509_get_subject_name(c);

	return X509_set_version(c, X509_VERSION_3) && set_serial(c) &&
	    set_validity(c) &&
	    X509_NAME_add_entry_by_NID(name, NID_commonName, MBSTRING_ASC,
		(const unsigned char *)COMMON_NAME, -1, -1, 0) &&
	    X509_set_issuer_name(c, name) && X509_set_pubkey(c, key) &&
	    add_extension(c, NID_basic_constraints, "critical,CA:FALSE") &&
	    add_extension(c, NID_ext_key_usage, "serverAuth") &&
	    add_extension(c, NID_subject_alt_name, names) &&
	    X509_sign(c, key, EVP_sha256());
}

static json_t *
text_of(BIO *written)
{
	char *bytes;
	long size = BIO_get_mem_data(written, &bytes);

	return json_stringn(bytes, (size_t)size);
}

static char *
make_file(const struct control_message *m, struct error *err)
{
	char_auto *names = alternative_names(m);
	EVP_PKEY *key = EVP_EC_gen("P-256");
	X509 *certificate = X509_new();
	BIO *key_pem = BIO_new(BIO_s_mem()), *pem = BIO_new(BIO_s_mem());
	json_auto_t *both = NULL;

	if (key != NULL && certificate != NULL &&
	    sign(certificate, key, names) &&
	    PEM_write_bio_PrivateKey(key_pem, key, NULL, NULL, 0, NULL, NULL) &&
	    PEM_write_bio_X509(pem, certificate))
		both = json_pack("{s:o,s:o}", "privateKey", text_of(key_pem),
		    "certificate", text_of(pem));
	BIO_free(pem);
	BIO_free(key_pem);
	X509_free(certificate);
	EVP_PKEY_free(key);
	if (both == NULL) {
		fail(err, ERR_SYSTEM, "OpenSSL cannot make a certificate");
		return NULL;
	}

	char_auto *text = json_text(both);
	if (file_replace(AT_FDCWD, FILE_NAME, text, strlen(text), err) < 0)
		return NULL;
	return char_steal(&text);
}

/* During a restart there are two of us, and only one may make it. */
static char *
read_or_make(const struct control_message *m, struct error *err)
{
	fd_auto folder = open(".", O_RDONLY | O_CLOEXEC);

	flock(folder, LOCK_EX);

	char *text = file_read(AT_FDCWD, FILE_NAME, FILE_MAX, NULL, err);
	if (text != NULL || err->code != ERR_NOT_FOUND)
		return text;
	error_clear(err);
	return make_file(m, err);
}

SSL_CTX *
certificate_load(const struct control_message *m, struct error *err)
{
	char_auto *text = read_or_make(m, err);
	SSL_CTX *context = NULL;

	if (text == NULL)
		return NULL;

	/* jansson's own message could quote the key. */
	json_auto_t *both = json_loads(text, 0, NULL);
	const char *key = json_get_string(both, "privateKey");
	const char *certificate = json_get_string(both, "certificate");
	if (key == NULL || certificate == NULL)
		fail(err, ERR_INVALID,
		    "it is not JSON with privateKey and certificate");
	else
		context = tls_context(certificate, key, err);
	if (context == NULL)
		fail(err, ERR_INVALID,
		    "identity/" FILE_NAME ": %s; restore it, or remove it and "
		    "pair every device again",
		    err->msg);
	return context;
}

char *
certificate_fingerprint(const SSL_CTX *context)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	size_t size = 2 * sizeof(digest) + 1;

	X509_digest(
	    SSL_CTX_get0_certificate(context), EVP_sha256(), digest, NULL);
	return sodium_bin2hex(xmalloc(size), size, digest, sizeof(digest));
}

#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <stdbool.h>

#include "api/tls.h"
#include "common/loop.h"

/* Without one, OpenSSL would ask a terminal. */
static char no_passphrase[] = "";

static bool
use_chain(SSL_CTX *context, const char *pem)
{
	BIO *text = BIO_new_mem_buf(pem, -1);
	X509 *next = PEM_read_bio_X509(text, NULL, NULL, no_passphrase);
	bool usable = next != NULL && SSL_CTX_use_certificate(context, next);

	while (usable) {
		X509_free(next);
		next = PEM_read_bio_X509(text, NULL, NULL, no_passphrase);
		if (next == NULL)
			break;
		usable = SSL_CTX_add1_chain_cert(context, next);
	}
	X509_free(next);
	BIO_free(text);
	return usable &&
	    ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
}

static int
use_key(SSL_CTX *context, const char *pem, struct error *err)
{
	BIO *text = BIO_new_mem_buf(pem, -1);
	EVP_PKEY *key = PEM_read_bio_PrivateKey(
	    text, NULL, NULL, no_passphrase);
	int result = 0;

	if (key == NULL)
		result = fail(err, ERR_INVALID,
		    "the key is not in PEM form, or has a passphrase");
	else if (!SSL_CTX_use_PrivateKey(context, key) ||
	    !SSL_CTX_check_private_key(context))
		result = fail(
		    err, ERR_INVALID, "the key is not the first certificate's");
	EVP_PKEY_free(key);
	BIO_free(text);
	return result;
}

SSL_CTX *
tls_context(const char *chain, const char *key, struct error *err)
{
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());

	if (context == NULL)
		abort();
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
	/* Clients resume by tickets, which cost the server no memory. */
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	if (!use_chain(context, chain))
		fail(err, ERR_INVALID,
		    "the certificate is not in PEM form, is cut short, or is "
		    "too weak");
	else if (use_key(context, key, err) == 0)
		return context;
	ERR_clear_error();
	SSL_CTX_free(context);
	return NULL;
}

struct bufferevent *
tls_accept(SSL_CTX *context)
{
	struct bufferevent *socket = bufferevent_openssl_socket_new(loop, -1,
	    SSL_new(context), BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE);

	if (socket == NULL)
		abort();
	return socket;
}

void
tls_say_goodbye(struct bufferevent *socket)
{
	SSL *session = bufferevent_openssl_get_ssl(socket);

	if (session != NULL && SSL_is_init_finished(session))
		SSL_shutdown(session);
}

/* The server's end of TLS. OpenSSL starts, and takes memory, at the first call.
 */
#ifndef API_TLS_H
#define API_TLS_H

#include <event2/bufferevent.h>
#include <openssl/types.h>

#include "common/error.h"

/* Both are PEM. The server's own certificate comes before its issuers'. */
SSL_CTX *tls_context(const char *chain, const char *key, struct error *);

/* For a connection whose descriptor is set later. */
struct bufferevent *tls_accept(SSL_CTX *);

/* Tells the peer that the end is meant. Does nothing to a plain socket. */
void tls_say_goodbye(struct bufferevent *);

#endif

/*
 * The self-signed certificate that phones pin, and its key, in Dash's file.
 * Replacing it unpairs them all, so a file that exists is never written.
 */
#ifndef CHANNELD_CERTIFICATE_H
#define CHANNELD_CERTIFICATE_H

#include <openssl/types.h>

#include "common/control.h"
#include "common/error.h"

/* If there is none, it is made, for localhost and each "address" of m. */
SSL_CTX *certificate_load(const struct control_message *m, struct error *);

/* The SHA-256 of its DER, in hex, for the caller to free. */
char *certificate_fingerprint(const SSL_CTX *);

#endif

/* The server's Ed25519 key and its id, in Dash's two files. */
#ifndef CHANNELD_IDENTITY_H
#define CHANNELD_IDENTITY_H

#include <jansson.h>

#include "common/error.h"

/* {gatewayId, publicKey}. The files are made at the first start. */
json_t *identity_load(const char *chosen_id, struct error *);

/* A fresh proof that we hold the key, for the caller to free. */
char *identity_prove(const char *address, const char *audience);

#endif

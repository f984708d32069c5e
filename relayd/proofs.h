/*
 * Whether a caller is the server that it says it is. Each check gives that
 * server's key, or 0 with ERR_DENIED, with ERR_BUSY for too many, or with the
 * database's failure. A proof is good once. Any of the tokens may be NULL.
 */
#ifndef RELAYD_PROOFS_H
#define RELAYD_PROOFS_H

#include <stdint.h>

#include "common/error.h"

/* For the caller to free. now is in seconds since the epoch. */
char *dial_token_issue(int64_t server, int64_t now);

int64_t proof_check_dial(const char *address, const char *token,
    const char *proof, int64_t now, struct error *);
int64_t proof_check_renewal(const char *assertion, int64_t now, struct error *);

#endif

/*
 * The keyed services, which a toolbox reaches as http://NAME.muster.internal/.
 * journald says where each request goes, and the credential is added here.
 */
#ifndef EGRESSD_GATEWAY_H
#define EGRESSD_GATEWAY_H

#include <event2/buffer.h>
#include <stdint.h>

#include "egressd/store.h"

/* Before any request. The store must last. */
void gateway_init(struct store *);

/*
 * Takes fd, a stream socket from a toolbox of the conversation with this key,
 * serves one request and closes it. The request may be written as to a proxy,
 * as to the service itself, or inside a CONNECT to port 80. already_read, which
 * may be NULL, holds its first bytes and is emptied.
 */
void gateway_serve(int fd, int64_t conversation, struct evbuffer *already_read);

/* gone runs once no request is in progress, which may be at once. */
void gateway_drain(void (*gone)(void));

#endif

#include <openssl/sha.h>
#include <sodium.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/handshake.h"
#include "common/id.h"

/* From RFC 6455. */
#define ACCEPT_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
#define NONCE_BYTES 16

void
handshake_ask(struct evbuffer *out, const char *host, const char *target,
    const char *fields)
{
	unsigned char nonce[NONCE_BYTES];

	randombytes_buf(nonce, sizeof(nonce));

	char_auto *key = base64_encode(
	    nonce, sizeof(nonce), sodium_base64_VARIANT_ORIGINAL);
	evbuffer_add_printf(out,
	    "GET %s HTTP/1.1\r\n"
	    "Host: %s\r\n"
	    "Connection: Upgrade\r\n"
	    "Upgrade: websocket\r\n"
	    "Sec-WebSocket-Version: 13\r\n"
	    "Sec-WebSocket-Key: %s\r\n%s\r\n",
	    target, host, key, fields);
}

void
handshake_agree(struct evbuffer *out, const char *key, const char *protocol)
{
	char_auto *keyed = xasprintf("%s" ACCEPT_SUFFIX, key);
	unsigned char digest[SHA_DIGEST_LENGTH];

	SHA1((const unsigned char *)keyed, strlen(keyed), digest);

	char_auto *accept = base64_encode(
	    digest, sizeof(digest), sodium_base64_VARIANT_ORIGINAL);
	evbuffer_add_printf(out,
	    "HTTP/1.1 101 Switching Protocols\r\n"
	    "Upgrade: websocket\r\n"
	    "Connection: Upgrade\r\n"
	    "Sec-WebSocket-Accept: %s\r\n",
	    accept);
	if (protocol != NULL)
		evbuffer_add_printf(
		    out, "Sec-WebSocket-Protocol: %s\r\n", protocol);
	buffer_add_string(out, "\r\n");
}

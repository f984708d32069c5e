/* Phones' requests and sockets, carried in a tunnel. */
#ifndef RELAYD_STREAMS_H
#define RELAYD_STREAMS_H

#include "api/exchange.h"
#include "common/relay/frames.h"

/* The streams of one tunnel. It starts zeroed, but for that. */
struct bundle {
	struct websocket *tunnel;
	LIST_HEAD(, stream) streams;
	json_int_t last_id;
	size_t count;
	size_t held;	 /* bytes that phones have yet to take */
	size_t gathered; /* of messages that phones have yet to finish */
	bool paused;
};

/* A stranger's preflight needs more, so that it cannot crowd devices out. */
bool bundle_has_room(const struct bundle *, bool for_stranger);

/* Each takes the exchange. device is 0 for a preflight; protocol may be NULL.
 */
void bundle_add_request(struct bundle *, struct exchange *, int64_t device);
void bundle_add_socket(
    struct bundle *, struct exchange *, int64_t device, const char *protocol);

/* A frame that names a stream. */
void bundle_receive(struct bundle *, const struct tunnel_frame *);

/* Stops or resumes reading from phones, by what the tunnel has yet to send. */
void bundle_regulate(struct bundle *);

void bundle_keep_devices(struct bundle *, bool (*exists)(int64_t device));

/* Ends them all, and tells the server nothing. */
void bundle_end(struct bundle *, int code, const char *reason);

#endif

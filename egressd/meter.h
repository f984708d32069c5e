/* What a relayed model call may take, and what its reply says it took. No I/O.
 */
#ifndef EGRESSD_METER_H
#define EGRESSD_METER_H

#include "common/record.h"

/* Of a request, of a reply that is no stream, and of one event. */
#define METER_BODY_MAX ((size_t)32 * 1024 * 1024)

/* {model?, size, maxTokens} of a request's body, in any provider's format. */
json_t *meter_request(const struct part *body, struct error *);

struct meter;

/* For a reply: server-sent events, or else one JSON value. */
struct meter *meter_new(bool events);
void meter_feed(struct meter *, const struct part *);

/* {usage, replySize} for call.settle, even of a reply that was cut. Nulls *mp.
 */
json_t *meter_finish(struct meter **mp);

#endif

/* The process's link to egressd, made when it is first needed. */
#ifndef COMMON_EGRESS_H
#define COMMON_EGRESS_H

#include "common/record.h"

/* The largest frame, and so the largest request to a provider. */
#define EGRESS_FRAME_MAX ((size_t)64 * 1024 * 1024)

struct egress_call;

/*
 * Runs for each record of the reply. The last has "end" in its head. If the
 * call fails, or egressd goes away (ERR_GONE), it runs a last time
 * with err set and no reply.
 */
typedef void egress_fn(
    const struct record *reply, const struct error *err, void *arg);

/*
 * The caller owns the handle. params and body may be NULL. A call whose params
 * have "idle" only waits for news, and does not keep a replaced egressd.
 */
struct egress_call *egress_call_take(const char *method, json_t *params,
    const struct part *body, egress_fn *, void *arg);

/* Nulls *cp and stops the call. Safe inside the callback and on NULL. */
void egress_call_free(struct egress_call **cp);

/* While paused, no call's reply is read, and egressd stops reading in turn. */
void egress_pause(bool paused);

#endif

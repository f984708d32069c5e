/*
 * Previews: each is a secret name for one port of the toolbox of a conversation
 * or a terminal. Every method takes {issuer}, which stands for the admin token,
 * and sees only the names that were given out under that token.
 */
#ifndef JOURNALD_SURFACE_PREVIEWS_H
#define JOURNALD_SURFACE_PREVIEWS_H

#include "journald/request.h"

/* {body}: makes or renews one. Replies {preview, evicted?}, which is a name. */
method_fn preview_open;

method_fn preview_list;

/* {name}. The last is a visit's method, and fails with ERR_GONE if no toolbox
 * runs. */
method_fn preview_get, preview_close, preview_visit;

#endif

/* Previews: the routes that give out their names, and requests under those. */
#ifndef MGMTD_PREVIEW_PREVIEWS_H
#define MGMTD_PREVIEW_PREVIEWS_H

#include "api/exchange.h"

exchange_fn previews_open, previews_list, previews_get, previews_close;

/* Takes every request whose Host has the form of a preview's, known or not. */
bool previews_serve(struct exchange *);

#endif

/* The routes that Dash serves both under /mobile/v1 and at the admin root. */
#ifndef API_DASH_H
#define API_DASH_H

#include "api/http.h"

extern const struct route dash_routes[];

/* Serves a request under /mobile/v1, CORS included. False for any other. */
bool dash_serve_mobile(struct exchange *);

/* The zone of the server's relay, whose web app may call it; or NULL. */
void dash_note_relay(const char *zone);

#endif

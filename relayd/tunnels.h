/* The servers' tunnels: admitting them, and finding the one for a phone. */
#ifndef RELAYD_TUNNELS_H
#define RELAYD_TUNNELS_H

#include "relayd/streams.h"

/* GET /gw/ADDRESS */
exchange_fn tunnel_serve_dial;

/* Where a server's new streams go; NULL if it is not connected. */
struct bundle *tunnel_bundle(int64_t server);

/* Cuts what the database no longer admits: of one server, or with 0 of all. */
void tunnels_review(int64_t server);

#endif

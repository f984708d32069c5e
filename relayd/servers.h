/* Servers, their addresses, and their devices. A key of 0 means none. */
#ifndef RELAYD_SERVERS_H
#define RELAYD_SERVERS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

/* The relay keeps some names, such as relay and app, for itself. */
bool address_is_for_servers(const char *);
bool address_is_available(const char *);

/* The same claim again gives the same server, so a lost reply costs no address.
 */
int64_t server_claim(int64_t organization, const char *address,
    const char *public_key, struct error *);

/* One that has not been removed, and is that organization's unless that is 0.
 */
int64_t server_at(const char *address, int64_t organization);
bool server_exists(int64_t);
void server_remove(int64_t);

/* {id, credential}. The credential is stored only as a digest. label may be
 * NULL. */
json_t *device_pair(int64_t server, const char *label, struct error *);
int device_revoke(int64_t server, const char *id, struct error *);

int64_t device_bearing(int64_t server, const char *credential);
bool device_exists(int64_t);

#endif

/*
 * Where a toolbox wants to go, and the rules of --allow-host that say whether
 * it may; see muster-tools(7). No I/O.
 */
#ifndef COMMON_HOSTS_H
#define COMMON_HOSTS_H

#include <jansson.h>

#include "common/address.h"
#include "common/error.h"

#define HOST_BYTES_MAX 253
#define HOST_RULES_MAX 1024
#define HOST_PORTS_MAX 64

/* A keyed service's host is its name and this. */
#define SERVICE_DOMAIN ".muster.internal"

/* Each place has one spelling here, however it was written. */
struct endpoint {
	char host[HOST_BYTES_MAX + 3]; /* an IPv6 address is in brackets */
	int port;
};

/* HOST[:PORT]. Without a port it has usual_port, which may be 0. */
int endpoint_parse(
    const char *, int usual_port, struct endpoint *, struct error *);
struct endpoint endpoint_at(const struct in6_addr *, int port);

/* False for a name that has to be resolved. localhost is 127.0.0.1. */
bool endpoint_address(const struct endpoint *, struct in6_addr *);

/* A rule as it is stored, for the caller to free. */
char *host_rule_normalize(const char *, struct error *);

/* The rule that lists this host on every port, for the caller to free. */
char *host_rule_for(const struct endpoint *);

/* Whether a rule lists the host as it was asked for. */
bool host_rules_list(const json_t *rules, const struct endpoint *);

/* Whether the address is public, or a rule names it. A name never does. */
bool host_rules_admit(const json_t *rules, const struct in6_addr *, int port);

/* The ports of localhost that rules name one by one, for the caller to own. */
json_t *host_rules_ports(const json_t *rules);

#endif

#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "common/address.h"
#include "common/alloc.h"
#include "common/log.h"
#include "supervisor/answer.h"
#include "supervisor/config.h"
#include "supervisor/exposed.h"
#include "supervisor/lan.h"
#include "supervisor/listeners.h"

#define ADDRESSES_MAX 64

bool lan_has_devices;

static struct exposed *const listener = &exposed[EXPOSED_LAN];

/* The last word of a channeld: one of them, or neither before it has spoken. */
static char *fingerprint, *unusable;

int
lan_review(struct error *err)
{
	bool wanted = config.lan_mode == LAN_ON ||
	    (config.lan_mode == LAN_PAIRED && lan_has_devices);

	free(char_steal(&unusable));
	return exposed_place(
	    listener, config.lan_address, wanted ? config.lan_port : -1, err);
}

static bool
faces_outward(const struct ifaddrs *a, int family)
{
	if (a->ifa_addr == NULL || a->ifa_addr->sa_family != family ||
	    (a->ifa_flags & (IFF_LOOPBACK | IFF_RUNNING)) != IFF_RUNNING)
		return false;

	struct in6_addr address = address_of_socket(a->ifa_addr);
	return !IN6_IS_ADDR_LINKLOCAL(&address);
}

/* In the kernel's order, which has network cards before bridges and tunnels. */
static void
put_addresses(struct control_message *m, const char *key, int family)
{
	struct ifaddrs *all;
	int count = 0;

	if (getifaddrs(&all) < 0)
		return;
	for (const struct ifaddrs *a = all; a != NULL; a = a->ifa_next)
		if (faces_outward(a, family) && count++ < ADDRESSES_MAX) {
			struct in6_addr own = address_of_socket(a->ifa_addr);
			char_auto *text = address_text(&own);

			control_put(m, key, text);
		}
	freeifaddrs(all);
}

void
lan_tell(struct process *channeld)
{
	struct control_message *m = exposed_message(listener);

	if (listener->fd >= 0) {
		put_addresses(m, "address", AF_INET);
		put_addresses(m, "address", AF_INET6);
	}
	process_send_take(channeld, m);
}

static int
open_for_devices(struct error *err)
{
	lan_has_devices = true;

	int result = lan_review(err);
	exposed_tell_all(lan_tell);
	return result;
}

/* The server goes on, or the device could not even be revoked. */
void
lan_paired(struct process *channeld, struct control_message *m)
{
	error_auto err = { 0 };

	if (!lan_has_devices && open_for_devices(&err) < 0)
		log_info("phones cannot connect: %s", err.msg);
}

void
lan_pinned(struct process *channeld, struct control_message *m)
{
	const char *error = control_get(m, "error");

	if (unusable != NULL)
		exposed_set_trouble(listener, NULL);
	free(char_steal(&fingerprint));
	free(char_steal(&unusable));
	if (*error == '\0') {
		fingerprint = xstrdup(control_get(m, "fingerprint"));
		return;
	}
	unusable = xstrdup(error);
	exposed_set_trouble(listener, error);
	log_info("phones cannot connect: %s", error);
}

/* The addresses at which the listener can be reached. */
static void
put_hosts(struct control_message *m)
{
	struct in6_addr bound;

	address_parse(listener->address, &bound);

	char_auto *text = address_text(&bound);
	bool everywhere = IN6_IS_ADDR_UNSPECIFIED(&bound);
	if (!everywhere && strcmp(text, "0.0.0.0") != 0) {
		control_put(m, "host", text);
		return;
	}
	put_addresses(m, "host", AF_INET);
	if (everywhere)
		put_addresses(m, "host", AF_INET6);
}

static int
open_for_pairing(struct error *err)
{
	bool had_devices = lan_has_devices;

	if (config.lan_mode == LAN_OFF)
		return fail(err, ERR_CONFLICT,
		    "lan.mode is off in muster.conf, so no device could "
		    "connect; set it to paired, and reload the server");
	if (open_for_devices(err) == 0)
		return 0;
	if (!(lan_has_devices = had_devices) && config.lan_mode == LAN_PAIRED)
		exposed_set_trouble(listener, NULL);
	return fail(err, ERR_CONFLICT, "%s", err->msg);
}

static int
check_serving(struct error *err)
{
	if (listener->fd < 0)
		return fail(err, ERR_NOT_FOUND, "the LAN listener is off: %s",
		    listener->trouble ?:
			"'muster device pair' opens it, as does --lan-port");
	if (unusable != NULL)
		return fail(err, ERR_CONFLICT, "%s", unusable);
	return 0;
}

void
lan_describe(struct process *mgmtd, struct control_message *request)
{
	error_auto err = { 0 };
	bool serving = (control_number(request, "open") == 0 ||
			   open_for_pairing(&err) == 0) &&
	    check_serving(&err) == 0;
	struct control_message *m = answer_to(request, &err);

	if (serving) {
		control_put_number(m, "port", listeners_port(listener->fd));
		control_put(m, "fingerprint", fingerprint ?: "");
		put_hosts(m);
	}
	process_send_take(mgmtd, m);
}

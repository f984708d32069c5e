#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/journal.h"
#include "common/json.h"
#include "common/relay/place.h"
#include "egressd/keyless/dial.h"
#include "egressd/keyless/relay.h"
#include "egressd/keyless/uplink.h"

struct uplink {
	int fd;
	struct head head;

	/* The steps, in their order. */
	struct call *lookup;
	struct dial *dial;
	struct relay *carrier;
};

static size_t count;

static void
uplink_free(struct uplink *u)
{
	relay_free(&u->carrier);
	dial_free(&u->dial);
	close(u->fd);
	free(u);
	count--;
}

static void
on_failed(const char *why, void *arg)
{
	struct uplink *u = arg;
	char_auto *response = head_refusal(502, why);

	send(u->fd, response, strlen(response), 0);
	uplink_free(u);
}

static void
on_ended(enum relay_end end, void *arg)
{
	uplink_free(arg);
}

static void
on_connected(int fd, const char *proxy_fields, void *arg)
{
	struct uplink *u = arg;

	u->carrier = relay_start(u->fd, fd, &u->head, NULL, on_ended, u);
}

static void
on_located(const struct record *reply, const struct error *refusal, void *arg)
{
	static const struct dial_handlers handlers = {
		.connected = on_connected, .failed = on_failed
	};
	struct uplink *u = arg;
	error_auto err = { 0 };

	call_free(&u->lookup);
	if (refusal != NULL) {
		on_failed(refusal->msg, u);
		return;
	}

	const char *url = json_get_string(reply->head, "url");
	char_auto *authority = place_authority(url);
	bool secure = place_is_secure(url);
	if (endpoint_parse(authority, secure ? 443 : 80, &u->head.to, &err) < 0)
		on_failed(err.msg, u);
	else
		u->dial = dial_chosen(&u->head.to, secure, &handlers, u);
}

void
uplink_add(struct control_message *m)
{
	if (m->fd < 0)
		return;

	struct uplink *u = xmalloc(sizeof(*u));
	*u = (struct uplink){ fd_steal(&m->fd),
		.head = { .tunnel = true, .unspoken = true } };
	evutil_make_socket_nonblocking(u->fd);
	u->lookup = journal_call_take("relay.locate",
	    json_pack(
		"{s:I}", "holder", (json_int_t)control_number(m, "holder")),
	    NULL, 0, on_located, u);
	count++;
}

bool
uplinks_exist(void)
{
	return count > 0;
}

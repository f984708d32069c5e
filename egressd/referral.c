#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/hosts.h"
#include "common/loop.h"
#include "egressd/gateway.h"
#include "egressd/referral.h"

static struct control *referrals;

bool
referral_is_due(const char *host)
{
	size_t length = strlen(host), domain = strlen(SERVICE_DOMAIN);

	return length > domain &&
	    strcmp(host + length - domain, SERVICE_DOMAIN) == 0;
}

int
referral_send(int fd, int64_t conversation, const char *head)
{
	struct control_message *m = control_message("referral");

	control_put_number(m, "conversation", conversation);
	control_put(m, "head", head);
	m->fd = fd;

	int sent = control_transmit(CHILD_FD_LISTENER, m);
	m->fd = -1;
	control_message_free(m);
	return sent;
}

static void
on_referral(struct control_message *m, void *arg)
{
	if (m == NULL || m->fd < 0)
		return;

	buffer_auto *head = evbuffer_new();
	buffer_add_string(head, control_get(m, "head"));
	gateway_serve(
	    fd_steal(&m->fd), control_number(m, "conversation"), head);
}

void
referrals_receive(struct control_message *m)
{
	if (m->fd >= 0)
		referrals = control_open(fd_steal(&m->fd), on_referral, NULL);
}

void
referrals_stop(void)
{
	control_free(&referrals);
}

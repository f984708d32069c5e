#include "channeld/lan_port.h"
#include "api/exposed.h"
#include "api/http.h"
#include "channeld/certificate.h"
#include "channeld/remote.h"
#include "common/alloc.h"
#include "common/child.h"

static struct exposed port = {
	.handle = remote_serve,
	.body_max = HTTP_BODY_MAX,
};

void
lan_port_review(struct control_message *m)
{
	error_auto err = { 0 };

	if (m->fd < 0) {
		exposed_listen(&port, -1);
		return;
	}
	if (port.tls == NULL)
		port.tls = certificate_load(m, &err);

	struct control_message *verdict = control_message("pinned");
	if (port.tls == NULL)
		control_put(verdict, "error", err.msg);
	else {
		char_auto *fingerprint = certificate_fingerprint(port.tls);

		control_put(verdict, "fingerprint", fingerprint);
		exposed_listen(&port, fd_steal(&m->fd));
	}
	child_send_take(verdict);
}

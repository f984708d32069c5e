#include <openssl/ssl.h>

#include "api/exposed.h"
#include "api/tls.h"
#include "channeld/channels/webhook.h"
#include "channeld/webhook_port.h"
#include "common/alloc.h"
#include "common/child.h"

static struct exposed port = {
	.handle = webhook_handle,
	.body_max = (size_t)3 * 1024 * 1024,
};

/* A renewal that cannot be used leaves the last certificate in force. */
void
webhook_port_review(struct control_message *m)
{
	bool secure = control_number(m, "tls") != 0;
	error_auto err = { 0 };
	SSL_CTX *next = secure ? tls_context(control_get(m, "certificate"),
				     control_get(m, "key"), &err) :
				 NULL;

	if (next != NULL || !secure) {
		SSL_CTX_free(port.tls);
		port.tls = next;
	}
	exposed_listen(
	    &port, secure && port.tls == NULL ? -1 : fd_steal(&m->fd));
	if (!secure)
		return;

	struct control_message *verdict = control_message("certified");
	control_put(verdict, "serial", control_get(m, "serial"));
	if (next == NULL)
		control_put(verdict, "error", err.msg);
	child_send_take(verdict);
}

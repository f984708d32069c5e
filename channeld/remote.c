#include <string.h>

#include "api/admission.h"
#include "api/chat.h"
#include "api/dash.h"
#include "api/models.h"
#include "api/notices.h"
#include "api/upgrade.h"
#include "channeld/remote.h"
#include "common/child.h"
#include "common/relay/surface.h"

void
remote_serve(struct exchange *x)
{
	if (dash_serve_mobile(x))
		return;
	if (evhttp_request_get_command(x->req) == EVHTTP_REQ_GET &&
	    strcmp(http_path(x), "/ws/chat") == 0)
		upgrade_to_chat(x);
	else
		exchange_fail(
		    x, 0, &(struct error){ ERR_NOT_FOUND, SURFACE_REFUSAL });
}

static void
devices_read(const json_t *devices)
{
	chats_keep_devices(json_object_get(devices, "keys"));
	if (json_get_bool(devices, "onLan"))
		child_send_take(control_message("paired"));
}

void
remote_catch_up(void)
{
	admission_review(devices_read);
	notices_fetch();
	models_forget();
}

void
remote_pushed(const struct record *r)
{
	if (json_get_equals(r->head, "push", "notices"))
		notices_fetch();
	else if (json_get_equals(r->head, "push", "devices"))
		admission_review(devices_read);
	else if (json_get_equals(r->head, "push", "models"))
		models_forget();
}

/* The outcome of the last action may be unsent. */
bool
remote_is_busy(void)
{
	notices_end_streams();
	return chats_remain() || journal_backlog() > 0;
}

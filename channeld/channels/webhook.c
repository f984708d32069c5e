#include "channeld/channels/webhook.h"

void
webhook_handle(struct exchange *x)
{
	exchange_fail(
	    x, 0, &(struct error){ ERR_NOT_FOUND, "no such webhook" });
}

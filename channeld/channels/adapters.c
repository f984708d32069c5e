#include <string.h>

#include "channeld/channels/adapter.h"
#include "common/alloc.h"

static const struct adapter *const adapters[] = {
	&telegram_adapter,
	&whatsapp_adapter,
};

const struct adapter *
adapter_find(const char *name)
{
	for (size_t i = 0; name != NULL && i < nitems(adapters); i++)
		if (strcmp(name, adapters[i]->name) == 0)
			return adapters[i];
	return NULL;
}

#include <string.h>

#include "common/alloc.h"
#include "toolbox/engine/driver.h"

extern const struct driver claude_driver, codex_driver;
extern const struct driver acp_driver, pi_driver, plain_driver;

static const struct driver *const drivers[] = {
	&claude_driver,
	&codex_driver,
	&acp_driver,
	&pi_driver,
	&plain_driver,
};

const struct driver *
driver_find(const char *protocol)
{
	for (size_t i = 0; protocol != NULL && i < nitems(drivers); i++)
		if (strcmp(protocol, drivers[i]->protocol) == 0)
			return drivers[i];
	return NULL;
}

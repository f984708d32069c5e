/* The console's files, which are built into the program. */
#ifndef MGMTD_CONSOLE_ASSETS_H
#define MGMTD_CONSOLE_ASSETS_H

#include "api/exchange.h"

struct asset {
	const char *path;
	const char *plain, *plain_end, *packed,
	    *packed_end; /* packed by gzip */
};

/* Made by scripts/embed-console. It ends with an empty row. */
extern const struct asset assets[];

/* False if the request is not for one of them. They need no token. */
bool assets_serve(struct exchange *);

#endif

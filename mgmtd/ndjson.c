#include "mgmtd/ndjson.h"

void
ndjson_begin(struct exchange *x)
{
	exchange_set_header(x, "Content-Type", "application/x-ndjson");
	exchange_set_header(x, "Cache-Control", "no-store");
	exchange_flush(x, NULL);
}

void
ndjson_add_take(struct exchange *x, json_t *line)
{
	json_write(x->out, line);
	evbuffer_add(x->out, "\n", 1);
	json_decref(line);
}

void
ndjson_add_ping(struct exchange *x)
{
	ndjson_add_take(x, json_pack("{s:s}", "type", "ping"));
}

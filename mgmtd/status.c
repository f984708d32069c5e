#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "mgmtd/status.h"
#include "mgmtd/supervisor.h"

/* The status matters most when the supervisor is in trouble. */
#define MEASURE_MS 1000
#define READ_BYTES 65536

/* By instance, as text. */
static json_t *
read_figures(int fd)
{
	buffer_auto *text = evbuffer_new();
	json_t *figures = json_object();

	while (fd >= 0 && evbuffer_read(text, fd, READ_BYTES) > 0)
		continue;
	for (char *line;
	     (line = evbuffer_readln(text, NULL, EVBUFFER_EOL_LF)) != NULL;
	     free(line)) {
		char *rest = line;
		const char *instance = strsep(&rest, " ");

		if (rest == NULL)
			continue;

		json_int_t memory = strtoll(rest, &rest, 10);
		json_int_t cpu_us = strtoll(rest, &rest, 10);
		json_object_set_new(figures, instance,
		    json_pack("{s:I,s:I,s:I}", "memoryBytes", memory, "cpuMs",
			cpu_us / 1000, "tasks", strtoll(rest, NULL, 10)));
	}
	return figures;
}

static json_t *
unless_empty(const struct control_message *m, const char *field)
{
	const char *text = control_get(m, field);

	return *text != '\0' ? json_clean_string(text, strlen(text)) : NULL;
}

static void
add_measurements(json_t *status, const struct control_message *m)
{
	json_auto_t *figures = read_figures(m->fd);
	json_t *process;
	size_t i;

	json_array_foreach (json_object_get(status, "processes"), i, process) {
		char_auto *instance = xasprintf(
		    "%lld", json_get_integer(process, "instance"));

		json_object_update(process, json_object_get(figures, instance));
	}
	json_object_update_new(status,
	    json_pack("{s:s,s:o*,s:o*,s:o*,s:o*,s:o*}", "limits",
		control_get(m, "limits"), "limitsNote",
		unless_empty(m, "limits_note"), "lan",
		unless_empty(m, "lan_at"), "lanProblem",
		unless_empty(m, "lan_trouble"), "webhook",
		unless_empty(m, "webhook_at"), "webhookProblem",
		unless_empty(m, "webhook_trouble")));
}

static void
measured(struct exchange *x, const struct control_message *m,
    const struct error *err)
{
	if (err == NULL)
		add_measurements(x->state, m);
	x->then(x);
}

static void
listed(struct exchange *x, const struct record *reply)
{
	x->state = json_incref(reply->head);
	supervisor_ask_take(
	    x, control_message("measure"), MEASURE_MS, measured);
}

void
status_gather(struct exchange *x, exchange_fn *next)
{
	x->then = next;
	exchange_ask_take(x, "server.status", NULL, listed);
}

static void
reply_status(struct exchange *x)
{
	exchange_reply_take(x, 200, json_incref(x->state));
}

void
status_get(struct exchange *x)
{
	status_gather(x, reply_status);
}

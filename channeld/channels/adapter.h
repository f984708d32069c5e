/*
 * A chat platform's API. To add one, write its adapter, and give it a row in
 * adapters.c and in common/platforms.c. The rest is shared: routing, order,
 * repeats, retries, rates, splitting, commands and approvals.
 */
#ifndef CHANNELD_CHANNELS_ADAPTER_H
#define CHANNELD_CHANNELS_ADAPTER_H

#include "channeld/channels/markup.h"
#include "channeld/channels/task.h"

/* No platform's seconds come near this, and milliseconds of it still fit. */
#define TIME_MAX ((json_int_t)1 << 40)

struct saying {
	const char *text;
	bool plain;	       /* it is not in the markup */
	const char *replaces;  /* the id of a message to edit, or NULL */
	const json_t *buttons; /* [{label, data}], or NULL */
};

struct upload {
	const char *name, *caption; /* the caption may be empty */
	const char *photo;	    /* its media type, if it is one */
	struct part content;
};

/* What a webhook's request claims, for egressd to check. */
struct claim {
	const char *secret, *proof;
	const char *challenge; /* the reply; or NULL, and the body is signed */
};

struct adapter {
	const char *name;
	const struct markup *markup;
	size_t text_max, buttons_text_max; /* in UTF-16 units */
	size_t label_max;

	/*
	 * No I/O. For a response that is not 200: the task's report, which
	 * docs/links.md describes. It may also have "markup", to try plain
	 * text.
	 */
	json_t *(*judge)(int status, const json_t *body);

	/* Checks the account, and polls for good if the platform is polled. */
	task_fn *listen;

	/*
	 * No I/O, and NULL without webhooks. The first is false for a request
	 * that claims nothing. The second gives a checked body's arrivals.
	 */
	bool (*claim)(
	    const json_t *query, const char *signature, struct claim *);
	json_t *(*read_webhook)(const json_t *connection, const json_t *body);
	const char *signature_header;

	/* Each carries out the task's job. say reports the "message" id. */
	void (*say)(struct task *, const struct saying *);
	void (*upload)(struct task *, const struct upload *);
	task_fn *show_typing;
	task_fn *fetch; /* its last response is the attachment */

	/* Answers a press. If this is NULL, any text is said instead. */
	void (*acknowledge)(struct task *, const char *text);
};

extern const struct adapter telegram_adapter, whatsapp_adapter;

/* NULL if there is none of that name. */
const struct adapter *adapter_find(const char *name);

#endif

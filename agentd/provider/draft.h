/* An assistant entry in the making, which a format fills from its events. */
#ifndef AGENTD_PROVIDER_DRAFT_H
#define AGENTD_PROVIDER_DRAFT_H

#include "agentd/provider/format.h"
#include "common/view.h"

#define DRAFT_BLOCKS_MAX 4096

enum block_kind {
	BLOCK_TEXT,
	BLOCK_THINKING,
	BLOCK_CALL,
	BLOCK_ASIDE, /* for the format's own use; it is not in the entry */
};

struct block {
	enum block_kind kind;
	json_int_t index;      /* the provider's number for it, or -1 */
	struct evbuffer *text; /* a call's arguments */
	char *id, *name;       /* a call's, once known */
	json_t *input;	       /* a call's, if that came whole */
	json_t *opaque;	       /* what goes back to the same model only */
	bool ended;	       /* for a format that says so of each block */

	/* The source of a character that the next delta is to finish. */
	char unfinished[VIEW_LEFT_MAX];
	size_t nunfinished;
};

enum stop {
	STOP_END,
	STOP_TOOL_USE,
	STOP_LENGTH,
	STOP_PAUSE,
	STOP_REFUSAL,
};

/* A provider's word for why it stopped. With failure set, it is an error. */
struct stop_reason {
	const char *name;
	enum stop stop;
	enum errcode failure;
};

struct draft {
	const struct model_request *request;
	delta_fn *delta;
	void *arg;

	struct block **blocks;
	size_t nblocks, ncalls, size;

	enum stop stop;
	struct {
		json_int_t input, output, cache_read, cache_write;
	} usage;
	bool complete; /* the stream may end here */
	bool closed;   /* and whatever follows is no part of the reply */
};

/* A new last block. This and all that take an error fail past the limits of a
 * reply. */
struct block *draft_add(
    struct draft *, enum block_kind, json_int_t index, struct error *);

/* Adds a string, and reports it if it is to be shown. Ignores other nodes. */
int draft_append(
    struct draft *, struct block *, const struct node *, struct error *);

/* The same for a call's arguments, which may also be the value itself. */
int draft_append_arguments(
    struct draft *, struct block *, const struct node *, struct error *);

/* Empties a block whose text is about to come again. */
void draft_discard_text(struct draft *, struct block *);

/* These keep a string that is not empty: in a free slot; in the opaque part. */
int draft_set_once(
    struct draft *, char **slot, const struct node *, struct error *);
int draft_keep(struct draft *, struct block *, const char *key,
    const struct node *, struct error *);

/* From a prompt's size that includes the cache's parts. Any may be absent. */
void draft_prompt_usage(struct draft *, const struct node *prompt,
    const struct node *read, const struct node *written);

/* Counts a node, which may be NULL, that the format keeps by other means. */
int draft_charge(struct draft *, const struct node *, struct error *);

/* The newest block of that kind, and with that index unless it is -1. */
struct block *draft_find(
    const struct draft *, enum block_kind, json_int_t index);

/* The table ends with an empty row. A reason that it lacks is STOP_END. */
int draft_stop(struct draft *, const struct node *reason,
    const struct stop_reason *, struct error *);

json_t *draft_entry(struct draft *);
void draft_clear(struct draft *);

#endif

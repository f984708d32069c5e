/* Conversations: their summaries, revisions, lists and tombstones. */
#ifndef JOURNALD_CONVERSATIONS_H
#define JOURNALD_CONVERSATIONS_H

#include "journald/request.h"

method_fn conversation_create, conversation_get, conversation_list,
    conversation_patch, conversation_delete;

/* {id}. Unlike Dash's delete, it needs no revision and takes an archive. */
method_fn conversation_erase;

/* Characters in a title or an outside id. */
#define CONVERSATION_TEXT_MAX 1000

struct conversation {
	int64_t key; /* never used twice */
	int64_t revision;
	int64_t live_turn; /* or 0 */
	bool archived, deleted;
	char agent[129];
};

/* Each fails with ERR_NOT_FOUND; the second for a tombstone too. */
int conversation_find(const char *id, struct conversation *, struct error *);
int conversation_find_live(
    const char *id, struct conversation *, struct error *);

/*
 * The hidden conversation behind a legacy client's id; it is made if req is
 * not NULL. False if there is none.
 */
bool conversation_find_legacy(struct request *req, const char *agent,
    const char *id, struct conversation *);

/* With no title it gets one later. 0 if there is no such agent. */
int64_t conversation_open(
    struct request *, const char *agent, const char *title);

/* Tells clients that it has changed, and returns the revision. */
int64_t conversation_announce(struct request *, int64_t key);

/* Raises the revision, sets the status unless it is NULL, and tells clients. */
int64_t conversation_touch(struct request *, int64_t key, const char *status);

/* The key of its live turn, or 0. */
int64_t conversation_live_turn(int64_t key);

/* Stops and deletes all the conversations below it. */
void conversation_erase_children(struct request *, int64_t key);

/* Whether it can be changed and has the default title; only then is one set. */
bool conversation_is_untitled(int64_t key);
void conversation_entitle(struct request *, int64_t key, const char *title);

/* Has its toolboxes ended; the next tool call gets a new one. */
void conversation_end_toolbox(struct request *, int64_t key);

/* ERR_BUSY, with the live turn's id in the details. */
int conversation_refuse_busy(
    struct request *, const struct conversation *, struct error *);

void conversations_archive(struct request *, const char *agent);

#endif

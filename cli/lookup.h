/* From what a person typed to the API's objects, which the caller owns. */
#ifndef CLI_LOOKUP_H
#define CLI_LOOKUP_H

#include <jansson.h>
#include <stddef.h>

#include "common/error.h"

#define CONVERSATIONS_MAX 1000000
#define MESSAGES_MAX 1000000

/* By name, else by id. The result has a string id and name. */
json_t *lookup_agent(const char *, struct error *);
json_t *lookup_provider(const char *name, struct error *);

/* CREDENTIAL or NAME=CREDENTIAL as a string, if that credential is stored. */
json_t *lookup_secret(const char *, struct error *);

/* By id or a unique start of one. The result has a string id and agentId. */
json_t *lookup_conversation(const char *, struct error *);

/* Among the items of /api/v1/NOUNs, the one value of key that starts so. */
char *lookup_start(
    const char *noun, const char *key, const char *start, struct error *);

/* Up to limit summaries, newest first, of one agent or (if NULL) of all. */
json_t *lookup_conversations(
    const char *agent_id, size_t limit, struct error *);

/* The same as /api/v1 lists them, with its filters, which may be NULL. */
json_t *lookup_views(const char *agent_id, const char *project,
    const char *archived, size_t limit, struct error *);

/* The messages whose ordinals are above after, oldest first. */
json_t *lookup_messages(
    const char *conversation_id, json_int_t after, struct error *);

/* The user message of a turn. */
json_t *lookup_turn(
    const char *conversation_id, const char *turn_id, struct error *);

/* The first object of the array whose member key is value; borrowed. */
json_t *lookup_in(const json_t *array, const char *key, const char *value);

#endif

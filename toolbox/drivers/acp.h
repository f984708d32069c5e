/* What the parts of the driver for the Agent Client Protocol share. */
#ifndef TOOLBOX_DRIVERS_ACP_H
#define TOOLBOX_DRIVERS_ACP_H

#include "toolbox/drivers/cards.h"
#include "toolbox/drivers/rpc.h"

/* Where one engine goes beyond the protocol, or departs from it. */
struct acp_dialect {
	const char *engine;
	const char *api; /* the only kind of provider that it can use */

	/* It sets role_told if it found a channel for the role's text. */
	int (*launch)(struct engine *, struct launch *, struct error *);

	/* The rest may be NULL. The mode that a session is to have. */
	const char *(*mode)(const json_t *spec);

	/* True if it has dealt with an update that is not what it seems. */
	bool (*intercept)(struct engine *, const json_t *update);

	bool launch_picks_model; /* and the level of thinking */
	bool titles_name_tools;
	bool input_counts_cache;
	bool usage_is_of_last_call;
	bool forgets_stopped_prompt;
	bool cannot_compact;
	bool codebuddy_questions;
};

struct acp {
	const struct acp_dialect *dialect;
	struct rpc rpc;
	struct cards cards;
	json_t *abilities; /* its agentCapabilities */
	json_t *offered;   /* the session's configOptions and models */
	json_t *commands;
	char *session;
	char *forgotten; /* a prompt that it dropped from its history */
	size_t configured;
	bool role_told, stored;
	json_int_t context_used, context_size;
	struct acp_turn {
		bool running, compacting, stopping;
		char *prompt;
		json_t *calls; /* {toolCallId: its patches, merged} */
	} turn;
};

/* acp_dialects.c. An unknown engine gets the plain protocol. */
const struct acp_dialect *acp_dialect_of(const char *engine);

/* acp_session.c. acp_open ends with the event "session". */
void acp_open(struct engine *);
bool acp_is_logged_out(const json_t *error);

/* An error in words, to be freed. */
char *acp_describe(const json_t *error);

/* acp_updates.c */
void acp_on_update(struct engine *, json_t *params);

/* Applies a patch, and gives the caller all that is known of its call. */
json_t *acp_note_call(struct engine *, json_t *patch);

/* The call's arguments, or what stands for them, for the caller. */
json_t *acp_call_input(const json_t *call);

/* acp_requests.c */
void acp_on_permission(struct engine *, json_t *params, json_t *id);
void acp_on_elicitation(struct engine *, json_t *params, json_t *id);
bool acp_respond(struct engine *, const char *id, const json_t *answer);
void acp_cancel_requests(struct engine *);

#endif

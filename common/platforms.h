/*
 * What the daemons that hold no adapter must know of each chat platform. It is
 * here, and not told by channeld, as it decides where a token may go.
 */
#ifndef COMMON_PLATFORMS_H
#define COMMON_PLATFORMS_H

#include <stdbool.h>

#define PLATFORM_SECRETS_MAX 3
#define MESSAGE_GAP_MAX_MS 60000

/* Stands for the token in a request's path. */
#define TOKEN_MARK "{token}"

#define WHATSAPP_VERSION "/v25.0/"

/* Lists end with NULL. */
struct platform {
	const char *name, *title;
	const char *base_url;
	const char
	    *media_url; /* another start of address that needs the token */

	/* The paths that TOKEN_MARK may follow; with none, it is a bearer. */
	const char *token_paths[3];

	/* Each is the credential channel:NAME:SECRET. The first is the token.
	 */
	const char *secrets[PLATFORM_SECRETS_MAX + 1];

	const char
	    *account_key;  /* a member that a channel must have, or NULL */
	const char *probe; /* a GET that tries the token; the account follows */

	bool usernames;	 /* allowedUsers may name them, and shuts others out */
	bool unordered;	 /* late messages come in any order */
	bool edits;	 /* a message can be changed once it is sent */
	int typing_ms;	 /* how often to say that a reply is being written */
	int chat_gap_ms; /* between messages to one chat */
	int group_gap_ms;
	int gap_ms; /* between any two requests */
};

/* Ends with an empty row. */
extern const struct platform platforms[];

/* NULL if there is none of that name, which may itself be NULL. */
const struct platform *platform_find(const char *name);

/* "telegram, whatsapp". The caller frees this and the next. */
char *platform_names(void);
char *platform_credential(const char *channel, const char *secret);

#endif

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/datadir.h"
#include "common/file.h"
#include "common/id.h"
#include "common/log.h"
#include "common/text.h"
#include "supervisor/answer.h"
#include "supervisor/config.h"
#include "supervisor/profile.h"
#include "supervisor/state.h"
#include "supervisor/tokens.h"

static bool
is_given(const char *flag)
{
	return flag != NULL && flag[strspn(flag, " \t")] != '\0';
}

static char *
choose_token(const char *given, const char *file, struct error *err)
{
	if (is_given(given))
		return xstrdup(given);

	char_auto *stored = file_read(
	    state.dir, file, 2 * (size_t)SECRET_TOKEN_MAX, NULL, err);
	if (stored == NULL && err->code == ERR_NOT_FOUND) {
		error_clear(err);
		return random_hex(SECRET_TOKEN_BYTES);
	}
	if (stored == NULL)
		return NULL;
	stored[strcspn(stored, "\r\n")] = '\0';

	char_auto *token = text_trim(stored);
	if (secret_is_token(token))
		return char_steal(&token);
	fail(err, ERR_INVALID,
	    "%s/%s:1: the token must be 1 to %d ASCII characters without "
	    "spaces; remove the file to have a new one made",
	    state.path, file, SECRET_TOKEN_MAX);
	return NULL;
}

/* The CLI finds the token here. An unchanged file keeps its owner and mode. */
static int
store_token(const char *token, const char *file, struct error *err)
{
	error_auto ignored = { 0 };
	char_auto *line = xasprintf("%s\n", token);
	char_auto *stored = file_read(
	    state.dir, file, 2 * (size_t)SECRET_TOKEN_MAX, NULL, &ignored);

	if (options.rehearse || (stored != NULL && strcmp(stored, line) == 0))
		return 0;
	return file_replace(state.dir, file, line, strlen(line), err);
}

int
tokens_load(struct error *err)
{
	state.admin_token = choose_token(
	    options.admin_token, DATADIR_ADMIN_TOKEN, err);
	if (state.admin_token == NULL)
		return -1;
	state.chat_token = choose_token(
	    options.chat_token, DATADIR_CHAT_TOKEN, err);
	if (state.chat_token == NULL)
		return -1;
	if (!secret_is_token(state.admin_token) ||
	    !secret_is_token(state.chat_token))
		return fail(err, ERR_INVALID,
		    "the %s token must be 1 to %d ASCII characters without "
		    "spaces",
		    secret_is_token(state.admin_token) ? "chat" : "admin",
		    SECRET_TOKEN_MAX);
	if (strcmp(state.admin_token, state.chat_token) == 0)
		return fail(err, ERR_INVALID,
		    "--token and --chat-token must differ, or chat clients "
		    "would have admin rights");
	if (is_given(options.relay_token) &&
	    !secret_is_token(options.relay_token))
		return fail(err, ERR_INVALID,
		    "--relay-token must be 1 to %d ASCII characters without "
		    "spaces",
		    SECRET_TOKEN_MAX);
	if (store_token(state.admin_token, DATADIR_ADMIN_TOKEN, err) < 0)
		return -1;
	return store_token(state.chat_token, DATADIR_CHAT_TOKEN, err);
}

void
tokens_put(struct control_message *m, enum role role)
{
	if (profiles[role].admin_token)
		control_put(m, "admin_token", state.admin_token);
	if (profiles[role].chat_token)
		control_put(m, "chat_token", state.chat_token);
	if (role == ROLE_CHANNELD && is_given(options.relay_token))
		control_put(m, "relay_token", options.relay_token);
}

static void
tell_holders(void)
{
	struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (profiles[p->role].chat_token) {
			struct control_message *m = control_message("tokens");

			tokens_put(m, p->role);
			process_send_take(p, m);
		}
}

static const char *
rotate(const char *which, struct error *err)
{
	bool admin = strcmp(which, "admin") == 0;
	char **kept = admin ? &state.admin_token : &state.chat_token;
	char_auto *token = random_hex(SECRET_TOKEN_BYTES);
	error_auto unshared = { 0 };

	if (!admin && strcmp(which, "chat") != 0)
		fail(err, ERR_INVALID, "the tokens are admin and chat");
	else if (is_given(admin ? options.admin_token : options.chat_token))
		fail(err, ERR_CONFLICT,
		    "the %s token comes from musterd's %s, and would return at "
		    "the next start; start the server without that option",
		    which, admin ? "--token" : "--chat-token");
	else
		store_token(token,
		    admin ? DATADIR_ADMIN_TOKEN : DATADIR_CHAT_TOKEN, err);
	if (err->code != ERR_NONE)
		return NULL;
	if (state_share(&unshared) < 0)
		log_info("%s", unshared.msg);
	free(*kept);
	*kept = char_steal(&token);
	tell_holders();
	log_info("the %s token was replaced", which);
	return *kept;
}

void
tokens_rotate(struct process *mgmtd, struct control_message *request)
{
	error_auto err = { 0 };
	const char *token = rotate(control_get(request, "which"), &err);
	struct control_message *m = answer_to(request, &err);

	if (token != NULL)
		control_put(m, "token", token);
	process_send_take(mgmtd, m);
}

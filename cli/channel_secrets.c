#include <string.h>
#include <unistd.h>

#include "cli/channel_secrets.h"
#include "cli/client.h"
#include "cli/input.h"
#include "cli/output.h"
#include "common/alloc.h"
#include "common/id.h"
#include "common/json.h"
#include "common/text.h"

#define MADE_UP "verify-token"
#define MADE_UP_BYTES 16

/* A terminal is asked for each. Other input is read once, into *piped. */
static char *
next_secret(const char *key, char **piped, char **rest, struct error *err)
{
	if (*piped == NULL || isatty(STDIN_FILENO)) {
		free(*piped);
		if ((*rest = *piped = input_secret(key, err)) == NULL)
			return NULL;
	}

	const char *line = strsep(rest, "\n");
	if (line != NULL && !text_blank(line))
		return text_trim(line);
	fail(err, ERR_INVALID, "standard input has no line for %s", key);
	return NULL;
}

static int
store(const char *key, const char *value, struct error *err)
{
	json_auto_t *body = json_pack("{s:s,s:s}", "key", key, "value", value);
	json_auto_t *reply = client_post(err, body, "/credentials");

	return reply != NULL ? 0 : -1;
}

int
channel_secrets_store(const char *channel, const struct platform *p,
    json_t *stored, char **made_up, struct error *err)
{
	json_auto_t *present = client_get(err, "/credentials");
	char_auto *piped = NULL;
	char *rest = NULL;

	if (present == NULL)
		return -1;
	for (const char *const *secret = p->secrets; *secret != NULL;
	     secret++) {
		char_auto *key = platform_credential(channel, *secret);
		bool ours = strcmp(*secret, MADE_UP) == 0;

		if (json_lists(present, key)) {
			output_note("using the stored credential %s", key);
			continue;
		}

		char_auto *value = ours ? random_hex(MADE_UP_BYTES) :
					  next_secret(key, &piped, &rest, err);
		if (value == NULL || store(key, value, err) < 0)
			return -1;
		json_array_append_new(stored, json_string(key));
		if (ours)
			*made_up = char_steal(&value);
	}
	return 0;
}

static int
remove_credential(const char *key, struct error *err)
{
	json_auto_t *reply = client_delete(err, NULL, "/credentials/%s", key);

	return reply != NULL ? 0 : -1;
}

void
channel_secrets_withdraw(const json_t *stored)
{
	error_auto ignored = { 0 };

	for (size_t i = 0; i < json_array_size(stored); i++)
		remove_credential(
		    json_string_value(json_array_get(stored, i)), &ignored);
}

int
channel_secrets_remove(
    const char *channel, const struct platform *p, struct error *err)
{
	for (const char *const *secret = p->secrets; *secret != NULL;
	     secret++) {
		char_auto *key = platform_credential(channel, *secret);

		if (remove_credential(key, err) < 0)
			return -1;
	}
	return 0;
}

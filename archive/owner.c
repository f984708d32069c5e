#include <ini.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "archive/layout.h"
#include "archive/owner.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/log.h"
#include "common/settings.h"

#define CONFIG_MAX (1024 * 1024)

/* Judging the other settings is musterd's job. */
static int
read_user(void *arg, const char *section, const char *key, const char *value)
{
	error_auto ignored = { 0 };

	if (strcmp(section, "sandbox") == 0 && strcmp(key, "user") == 0)
		settings_set(arg, "sandbox.user", value, &ignored);
	return 1;
}

struct owner
owner_of_sandboxes(int dir)
{
	struct settings s __attribute__((cleanup(settings_clear)));
	error_auto absent = { 0 };
	char_auto *text = file_read(
	    dir, LAYOUT_CONFIG, CONFIG_MAX, NULL, &absent);

	settings_init(&s);
	ini_allow_multiline = false;
	if (text != NULL)
		ini_parse_string(text, read_user, &s);

	const struct passwd *user = getpwnam(s.sandbox_user);
	if (user != NULL)
		return (struct owner){ user->pw_uid, user->pw_gid };
	log_info(
	    "this host has no user \"%s\", so root keeps the files; before "
	    "you start musterd, add that user or change [sandbox] user in "
	    "muster.conf",
	    s.sandbox_user);
	return (struct owner){ 0, 0 };
}

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/loop.h"
#include "common/notify.h"
#include "supervisor/cgroup.h"
#include "supervisor/config.h"
#include "supervisor/systemd.h"

#define KEY_NAME "credential-key"
#define SIGNS_PER_DEADLINE 3

static struct timer *sign_of_life;

static int64_t
number(const char *variable)
{
	const char *value = getenv(variable);

	return value != NULL ? strtoll(value, NULL, 10) : 0;
}

void
systemd_notify(const char *state)
{
	if (!options.rehearse)
		notify_systemd(state);
}

void
systemd_notify_stopping(int64_t within_ms)
{
	char_auto *state = xasprintf(
	    "STOPPING=1\nEXTEND_TIMEOUT_USEC=%" PRId64, within_ms * 1000);

	systemd_notify(state);
}

static void
give_sign_of_life(void *arg)
{
	systemd_notify("WATCHDOG=1");
	timer_start(sign_of_life,
	    MAX(1, number("WATCHDOG_USEC") / 1000 / SIGNS_PER_DEADLINE));
}

void
systemd_feed_watchdog(void)
{
	int64_t watched = number("WATCHDOG_PID");

	if (number("WATCHDOG_USEC") <= 0 ||
	    (watched != 0 && watched != getpid()))
		return;
	sign_of_life = timer_new(give_sign_of_life, NULL);
	timer_start(sign_of_life, 0);
}

char *
systemd_unit(void)
{
	char_auto *path = cgroup_own_path();
	const char *unit = "";

	if (number("SYSTEMD_EXEC_PID") == getpid())
		for (char *rest = path; rest != NULL;) {
			const char *name = strsep(&rest, "/");
			const char *kind = strrchr(name, '.');

			if (kind != NULL && strcmp(kind, ".service") == 0)
				unit = name;
		}
	return xstrdup(unit);
}

static char *
key_path(void)
{
	const char *folder = getenv("CREDENTIALS_DIRECTORY");

	return folder != NULL ? xasprintf("%s/" KEY_NAME, folder) : NULL;
}

bool
systemd_has_key(void)
{
	char_auto *path = key_path();

	return path != NULL && (access(path, F_OK) == 0 || errno != ENOENT);
}

int
systemd_open_key(struct error *err)
{
	if (!systemd_has_key())
		return -1;

	char_auto *path = key_path();
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		fail(
		    err, ERR_SYSTEM, "cannot read the credential %s: %m", path);
	return fd;
}

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"
#include "common/json.h"
#include "common/loop.h"
#include "toolbox/engine/program.h"
#include "toolbox/transport.h"

/* Lines in a row that are not JSON. A banner or a warning has far fewer. */
#define NOISE_MAX 200

#define SETTINGS_MAX ((size_t)1024 * 1024)

struct program program;

static const struct program_handlers *handlers;
static bool stopping;
static int noise;

/* A driver's events wait here, so that no handler runs inside the driver. */
static json_t *events;
static struct timer *delivery;

static void
deliver(void *arg)
{
	json_auto_t *batch = events;

	events = json_array();
	for (size_t i = 0; i < json_array_size(batch) && program.driver; i++)
		handlers->event(json_array_get(batch, i));
}

static void
emit(json_t *event)
{
	json_array_append_new(events, event);
	timer_start(delivery, 0);
}

static void
write_line(json_t *line)
{
	if (line != NULL)
		stdio_transport.send(line, NULL);
	json_decref(line);
}

static void
on_line(json_t *line)
{
	noise = 0;
	if (program.driver != NULL && json_is_object(line))
		program.driver->receive(&program.engine, line);
}

static bool
on_noise(void)
{
	return ++noise < NOISE_MAX;
}

/* What it said before it went comes first, and may end its turn better. */
static void
on_failed(const struct error *err, json_t *refusal)
{
	emit(json_pack("{s:s,s:s}", "type", "lost", "how", err->msg));
}

static int
write_file(const char *path, const char *text, struct error *err)
{
	char_auto *folder = xstrdup(path);

	for (char *slash = folder; (slash = strchr(slash + 1, '/')) != NULL;) {
		*slash = '\0';
		mkdir(folder, 0700);
		*slash = '/';
	}

	fd_auto dir = open(dirname(folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* Other toolboxes may be writing the same file of a shared home. */
	if (dir < 0 || flock(dir, LOCK_EX) < 0)
		return fail(err, ERR_SYSTEM, "cannot write %s: %m", path);
	return file_replace(
	    dir, strrchr(path, '/') + 1, text, strlen(text), err);
}

/* An engine keeps choices of its own, such as its login's, in its settings. */
static char *
merged(const char *path, json_t *members)
{
	error_auto err = { 0 };
	char_auto *old = file_read(AT_FDCWD, path, SETTINGS_MAX, NULL, &err);
	json_auto_t *whole = json_loads(old ?: "", 0, NULL);

	return json_text(json_object_update_recursive(whole, members) == 0 ?
		whole :
		members);
}

static int
spawn(const struct launch *l, struct error *err)
{
	static const struct transport_handlers lines = { on_line, on_failed,
		on_noise };
	json_auto_t *command = json_array();
	const char *name;
	json_t *value;

	json_object_foreach (l->files, name, value) {
		char_auto *text = json_is_object(value) ?
		    merged(name, value) :
		    xstrdup(json_string_value(value) ?: "");

		if (write_file(name, text, err) < 0)
			return -1;
	}
	json_object_foreach (l->variables, name, value)
		setenv(name, json_string_value(value) ?: "", 1);
	json_array_extend(
	    command, json_object_get(program.engine.spec, "command"));
	json_array_extend(command, l->arguments);

	json_auto_t *definition = json_pack("{s:O}", "command", command);
	int result = stdio_transport.open(definition, &lines, err);
	json_object_foreach (l->variables, name, value)
		unsetenv(name);
	return result;
}

static void
dispose(void)
{
	program.driver->dispose(&program.engine);
	free(program.engine.state);
	json_decref((json_t *)program.engine.spec);
	json_array_clear(events);
	program = (struct program){ 0 };
}

int
program_start(json_t *spec, const struct program_handlers *h, struct error *err)
{
	const struct driver *d = driver_find(json_get_string(spec, "protocol"));
	const char *missing = json_get_string(spec, "missing");
	const char *path = json_string_value(
	    json_array_get(json_object_get(spec, "command"), 0));

	if (missing != NULL && access(path ?: "", F_OK) < 0)
		return fail(err, ERR_NOT_FOUND, "%s", missing);
	if (d == NULL)
		return fail(err, ERR_INVALID, "no driver speaks its protocol");
	if (delivery == NULL) {
		delivery = timer_new(deliver, NULL);
		events = json_array();
	}
	handlers = h;
	noise = 0;
	program = (struct program){ d,
		{ json_incref(spec), xcalloc(1, d->state_size), write_line,
		    emit } };

	json_auto_t *arguments = json_array();
	json_auto_t *variables = json_object();
	json_auto_t *files = json_object();
	struct launch l = { arguments, variables, files };
	if (d->launch(&program.engine, &l, err) < 0 || spawn(&l, err) < 0) {
		dispose();
		return -1;
	}
	d->open_session(&program.engine);
	return 0;
}

bool
program_exists(void)
{
	return program.driver != NULL || stopping;
}

static void
on_closed(void)
{
	stopping = false;
	handlers->stopped();
}

void
program_stop(void)
{
	if (program.driver == NULL)
		return;
	dispose();
	stopping = true;
	stdio_transport.close(on_closed);
}

char *
program_explain(const char *how)
{
	return program.driver != NULL ? stdio_explain(how) :
					xasprintf("it %s", how);
}

void
program_pause(bool paused)
{
	if (program.driver != NULL)
		stdio_pause(paused);
}

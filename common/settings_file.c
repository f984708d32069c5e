#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>

#include "common/alloc.h"
#include "common/settings_file.h"
#include "common/text.h"

#define CONFIG_LINE_MAX 4096

struct reading {
	FILE *file;
	int line;
	struct settings *settings;
	struct error *err;
};

/* What inih would misread in silence, or NULL. */
static const char *
objection(const char *line, bool whole)
{
	const char *cr = strchr(line, '\r'), *end = strchr(line, ']');
	const char *start = line + strspn(line, "\xef\xbb\xbf \t");

	if (!whole)
		return "the line is not UTF-8 text of under 4096 bytes";
	if (cr != NULL && cr[strspn(cr, "\r\n")] != '\0')
		return "lines must end with LF or CRLF, not with CR alone";
	if (*start == '[' && end != NULL &&
	    strchr("#;", end[1 + strspn(end + 1, " \t\r\n")]) == NULL)
		return "a [section] needs a line of its own";
	return NULL;
}

/* inih does not count lines for us. */
static char *
read_line(char *line, int size, void *arg)
{
	struct reading *r = arg;

	if (fgets(line, size, r->file) == NULL)
		return NULL;
	r->line++;

	const char *why = objection(
	    line, strchr(line, '\n') != NULL || feof(r->file));
	if (why == NULL)
		return line;
	fail(r->err, ERR_INVALID, "%s", why);
	return NULL;
}

static int
read_setting(void *arg, const char *section, const char *key, const char *value)
{
	struct reading *r = arg;
	char_auto *bare = text_trim(section);
	char_auto *name = xasprintf("%s.%s", bare, key);

	if (*section != '\0')
		return settings_set(r->settings, name, value, r->err) == 0;
	fail(r->err, ERR_INVALID, "%s needs a [section] line above it", key);
	return 0;
}

int
settings_read_file(
    struct settings *s, const char *path, bool may_be_absent, struct error *err)
{
	struct reading r = { fopen(path, "re"), 0, s, err };

	if (r.file == NULL && errno == ENOENT && may_be_absent)
		return 0;
	if (r.file == NULL)
		return fail(err, ERR_SYSTEM, "cannot read %s: %m", path);
	ini_allow_multiline = false;
	ini_inline_comment_prefixes = ";#";
	ini_stop_on_first_error = true;
	ini_max_line = CONFIG_LINE_MAX;
	if (ini_parse_stream(read_line, &r, read_setting, &r) != 0 &&
	    err->code == ERR_NONE)
		fail(err, ERR_INVALID, "expected [section] or name = value");
	if (ferror(r.file))
		fail(err, ERR_SYSTEM, "%m");
	fclose(r.file);
	if (err->code != ERR_NONE)
		return fail(
		    err, err->code, "%s:%d: %s", path, r.line, err->msg);
	return 0;
}

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/charset.h"
#include "common/file.h"
#include "common/text.h"
#include "import/home.h"
#include "import/records.h"

int home_data = -1;
char *home_data_path;

bool
home_has(const char *path)
{
	return faccessat(home_data, path, F_OK, 0) == 0;
}

/* 1 if it is a gateway's data folder. */
static int
enter(const char *path)
{
	fd_closep(&home_data);
	free(home_data_path);
	home_data_path = realpath(path, NULL);
	if ((home_data = open(path, O_DIRECTORY | O_CLOEXEC)) < 0)
		return -1;
	return home_has("agents.json") || home_has("channels.json") ||
	    home_has("secret.key") || home_has("relay-gateway-key") ||
	    home_has(HOME_DATABASE);
}

int
home_open(const char *path, struct error *err)
{
	char_auto *gateway = xasprintf("%s/gateway", path);
	int found = enter(gateway);

	if (found < 0 && errno == EACCES)
		return fail(err, ERR_DENIED, "cannot open %s: %m", gateway);
	if (found <= 0 && (found = enter(path)) < 0)
		return fail(err, ERR_NOT_FOUND, "cannot open %s: %m", path);
	if (found == 0)
		return fail(err, ERR_INVALID,
		    "%s is not a Dash home: neither it nor its folder gateway "
		    "has agents.json, secret.key or " HOME_DATABASE,
		    path);
	return 0;
}

int
home_file(const char *path, struct error *err)
{
	fd_auto fd = openat(home_data, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return fail(err, errno == ENOENT ? ERR_NOT_FOUND : ERR_SYSTEM,
		    "cannot read %s: %m", path);
	if (!S_ISREG(st.st_mode))
		return fail(err, ERR_INVALID, "%s is not a regular file", path);
	return fd_steal(&fd);
}

char *
home_text(const char *path, size_t max, struct error *err)
{
	fd_auto regular = home_file(path, err);
	size_t size = 0;
	char_auto *bytes = regular >= 0 ?
	    file_read(home_data, path, max, &size, err) :
	    NULL;

	if (bytes == NULL)
		return NULL;

	const char *charset = charset_of_mark(bytes, size);
	if (charset == NULL)
		return text_valid(bytes, size) && strlen(bytes) == size ?
		    char_steal(&bytes) :
		    text_clean(bytes, size);

	char_auto *text = charset_decode(charset, bytes, &size, true, err);
	if (text == NULL)
		return NULL;
	return text_clean(text + UTF8_MARK_SIZE, size - UTF8_MARK_SIZE);
}

json_t *
home_json(const char *path, json_type type, struct error *err)
{
	char_auto *text = home_text(path, HOME_FILE_MAX, err);

	if (text == NULL)
		return NULL;
	if (text_blank(text)) {
		fail(err, ERR_NOT_FOUND, "%s is empty", path);
		return NULL;
	}

	json_auto_t *value = json_parse(text, strlen(text), err);
	if (value == NULL)
		fail(err, ERR_INVALID, "%s has %s", path, err->msg);
	else if (json_typeof(value) != type)
		fail(err, ERR_INVALID, "%s must hold a JSON %s", path,
		    type == JSON_ARRAY ? "array" : "object");
	else
		return json_incref(value);
	return NULL;
}

json_t *
home_json_or_report(const char *path, json_type type)
{
	error_auto err = { 0 };
	json_t *value = home_json(path, type, &err);

	if (value == NULL && err.code != ERR_NOT_FOUND)
		emit_failure("file", path, &err);
	return value;
}

/* Hidden ones are Dash's own, or what macOS leaves in a copy. */
static int
is_shown(const struct dirent *entry)
{
	return entry->d_name[0] != '.' &&
	    text_valid(entry->d_name, strlen(entry->d_name));
}

json_t *
home_list(const char *path)
{
	struct dirent **entries = NULL;
	int count = scandirat(home_data, path, &entries, is_shown, alphasort);
	json_t *names = json_array();
	error_auto err = { 0 };

	if (count < 0 && errno != ENOENT && errno != ENOTDIR &&
	    errno != ENAMETOOLONG) {
		fail(&err, ERR_SYSTEM, "cannot read it: %m");
		emit_failure("folder", path, &err);
	}
	for (int i = 0; i < count; i++) {
		json_array_append_new(names, json_string(entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return names;
}

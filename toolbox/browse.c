#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/attached.h"
#include "common/browsing.h"
#include "common/json.h"
#include "common/text.h"
#include "common/workspace.h"
#include "toolbox/browse.h"
#include "toolbox/listing.h"
#include "toolbox/redact.h"

/* Read past the cut, so that a secret which lies across it is still known. */
#define MARGIN 65536

/* A listing sorts by these first. */
#define FOLDER '0'
#define OTHER '1'

static char root[PATH_MAX];

static char *
name_of(int fd)
{
	return xasprintf("/proc/self/fd/%d", fd);
}

/* What was opened is judged, not the path, which a tool could change meanwhile.
 */
static int
open_inside(int dir, const char *path, struct stat *st, char real[PATH_MAX])
{
	fd_auto fd = openat(dir, path, O_PATH | O_CLOEXEC);
	char_auto *name = name_of(fd);
	ssize_t size;

	if (fd < 0 || fstat(fd, st) < 0 ||
	    (size = readlink(name, real, PATH_MAX - 1)) < 0)
		return -1;
	real[size] = '\0';
	errno = EXDEV;
	return path_within(real, root) ? fd_steal(&fd) : -1;
}

static json_t *
redacted(const char *text)
{
	char_auto *copy = text_clean(text, strlen(text));

	redact(copy, strlen(copy), false);
	return json_string(copy);
}

static json_t *
describe_entry(int dir, const char *name)
{
	char real[PATH_MAX];
	struct stat st, own;
	fd_auto fd = open_inside(dir, name, &st, real);
	bool file = fd >= 0 && S_ISREG(st.st_mode);

	return json_pack("{s:o,s:s,s:b,s:I}", "name", redacted(name), "type",
	    file			       ? "file" :
		fd >= 0 && S_ISDIR(st.st_mode) ? "directory" :
						 "other",
	    "link",
	    fstatat(dir, name, &own, AT_SYMLINK_NOFOLLOW) == 0 &&
		S_ISLNK(own.st_mode),
	    "size", (json_int_t)(file ? st.st_size : 0));
}

static bool
is_folder(int dir, const struct dirent *entry)
{
	char real[PATH_MAX];
	struct stat st;

	if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;

	fd_auto fd = open_inside(dir, entry->d_name, &st, real);
	return fd >= 0 && S_ISDIR(st.st_mode);
}

static int
list(int fd, json_t *head)
{
	listing_auto l = { .limit = BROWSE_ENTRIES_MAX };
	char_auto *name = name_of(fd);
	DIR *dir = opendir(name);

	if (dir == NULL)
		return -1;
	for (const struct dirent *e; (e = readdir(dir)) != NULL;) {
		if (strcmp(e->d_name, ".") == 0 ||
		    strcmp(e->d_name, "..") == 0 ||
		    strcmp(e->d_name, ".git") == 0)
			continue;

		char_auto *key = xasprintf(
		    "%c%s", is_folder(fd, e) ? FOLDER : OTHER, e->d_name);
		listing_add(&l, key);
	}
	closedir(dir);
	listing_sort(&l);

	json_t *entries = json_array();
	for (size_t i = 0; i < l.kept; i++)
		json_array_append_new(
		    entries, describe_entry(fd, l.names[i] + 1));
	json_object_update_new(head,
	    json_pack("{s:s,s:o,s:b}", "kind", "directory", "entries", entries,
		"truncated", l.total > l.kept));
	return 0;
}

static int
read_file(int fd, off_t whole, json_t *head, struct evbuffer *out)
{
	char_auto *name = name_of(fd);
	fd_auto file = open(name, O_RDONLY | O_CLOEXEC);
	size_t wanted = (size_t)whole <= BROWSE_IMAGE_MAX ?
	    (size_t)whole :
	    BROWSE_TEXT_MAX + MARGIN;
	char_auto *bytes = xmalloc(wanted);
	const char *kind = "binary";
	size_t size = 0;
	ssize_t n = file;

	while (file >= 0 && (n = read(file, bytes + size, wanted - size)) > 0)
		size += (size_t)n;
	if (n < 0)
		return -1;
	if (attached_image_type(bytes, size) != NULL) {
		kind = (size_t)whole <= BROWSE_IMAGE_MAX ? "image" : kind;
		evbuffer_add(out, bytes, *kind == 'i' ? size : 0);
	} else if (memchr(bytes, '\0', MIN(size, BROWSE_TEXT_MAX)) == NULL) {
		kind = "text";
		redact(bytes, MIN(size, BROWSE_TEXT_MAX + MARGIN), false);
		evbuffer_add(
		    out, bytes, text_fit(bytes, size, BROWSE_TEXT_MAX));
	}
	json_object_update_new(head,
	    json_pack("{s:s,s:I,s:b}", "kind", kind, "size", (json_int_t)whole,
		"truncated", *kind == 't' && size > BROWSE_TEXT_MAX));
	return 0;
}

static int
refuse(const char *path, struct error *err)
{
	if (errno == EXDEV)
		return fail(err, ERR_INVALID,
		    "%.1024s leads out of the directory", path);
	return fail(err, errno == ENOENT ? ERR_NOT_FOUND : ERR_INVALID,
	    "cannot read %.1024s: %m", path);
}

int
browse(const struct record *r, json_t *head, struct evbuffer *bytes,
    struct error *err)
{
	const char *path = json_get_string(r->head, "path") ?: ".";
	char real[PATH_MAX];
	struct stat st;

	if (getcwd(root, sizeof(root)) == NULL)
		return refuse(path, err);

	fd_auto fd = open_inside(AT_FDCWD, path, &st, real);
	if (fd < 0)
		return refuse(path, err);
	if (!S_ISDIR(st.st_mode) && !S_ISREG(st.st_mode))
		return fail(err, ERR_INVALID,
		    "%.1024s is neither a file nor a directory", path);
	if ((S_ISDIR(st.st_mode) ? list(fd, head) :
				   read_file(fd, st.st_size, head, bytes)) < 0)
		return refuse(path, err);

	const char *below = real + strlen(root);
	json_object_set_new(head, "path", redacted(*below ? below + 1 : "."));
	return 0;
}

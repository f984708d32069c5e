#include "archive/manifest.h"
#include "common/clock.h"
#include "common/json.h"

#define FORMAT "muster-backup"
#define FORMAT_VERSION 1

/* The number of steps in journald/schema.c; a test holds the two together. */
#define SCHEMA_VERSION 3

json_t *
manifest_new(int schema_version, bool workspaces)
{
	struct timestamp now = timestamp_of(now_ms());

	return json_pack("{s:s,s:i,s:s,s:i,s:s,s:b}", "format", FORMAT,
	    "formatVersion", FORMAT_VERSION, "musterVersion", MUSTER_VERSION,
	    "schemaVersion", schema_version, "createdAt", now.text,
	    "workspaces", workspaces);
}

bool
manifest_recognise(const char *text)
{
	json_auto_t *manifest = json_loads(text, 0, NULL);

	return json_get_equals(manifest, "format", FORMAT);
}

static int
check_version(const json_t *manifest, const char *key, int known,
    const char *name, struct error *err)
{
	json_int_t found = json_get_integer(manifest, key);
	const char *maker = json_get_string(manifest, "musterVersion");

	if (found <= known)
		return 0;
	return fail(err, ERR_INVALID,
	    "%s is from a newer Muster (%.40s): its %s is %lld, and this one "
	    "knows up to %d; install that version to restore it",
	    name, maker != NULL ? maker : "unknown", key, (long long)found,
	    known);
}

json_t *
manifest_parse(const char *text, const char *name, struct error *err)
{
	json_auto_t *manifest = json_loads(text, 0, NULL);

	if (!json_get_equals(manifest, "format", FORMAT)) {
		fail(err, ERR_INVALID,
		    "%s is not a Muster backup; name a file that `muster "
		    "backup` wrote",
		    name);
		return NULL;
	}
	if (check_version(
		manifest, "formatVersion", FORMAT_VERSION, name, err) < 0 ||
	    check_version(
		manifest, "schemaVersion", SCHEMA_VERSION, name, err) < 0)
		return NULL;
	if (json_unpack_ex(manifest, NULL, JSON_VALIDATE_ONLY,
		"{s:i,s:i,s:s,s:s,s:b}", "formatVersion", "schemaVersion",
		"musterVersion", "createdAt", "workspaces") < 0) {
		fail(err, ERR_INVALID,
		    "%s has a damaged manifest; use another backup", name);
		return NULL;
	}
	return json_incref(manifest);
}

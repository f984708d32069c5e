#include <string.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/import/job.h"
#include "cli/import/report.h"
#include "cli/server.h"
#include "cli/siblings.h"
#include "common/alloc.h"

#define EXIT_OCCUPIED 3

int
job_sent_take(json_t *reply)
{
	bool sent = reply != NULL;

	json_decref(reply);
	return sent ? 0 : -1;
}

int
job_leave_out(
    struct job *j, const char *kind, const char *name, const struct error *err)
{
	if (err->code == ERR_UNAVAILABLE || err->code == ERR_DENIED)
		return -1;
	report_leave_out(j->report, kind, name, err->msg,
	    err->code != ERR_CONFLICT && err->code != ERR_GONE);
	return 0;
}

/* Gives the state that it had. state may be NULL. */
static json_t *
mark(const char *name, const char *state, struct error *err)
{
	json_auto_t *body = json_pack(
	    "{s:s,s:s*}", "name", name, "state", state);

	return client_post(err, body, "/api/v1/import/marks");
}

/* If an import was interrupted here, what is in the way is its own work. */
static int
bring_marked(struct job *j, json_t *record, const char *name, bool begun,
    bring_fn *bring, struct error *err)
{
	error_auto ignored = { 0 };

	if (!j->dry_run && job_sent_take(mark(name, "begun", err)) < 0)
		return -1;
	if (bring(j, record, err) == 0 || (begun && err->code == ERR_CONFLICT))
		return j->dry_run ? 0 : job_sent_take(mark(name, "done", err));
	if (!j->dry_run && !begun && err->code != ERR_UNAVAILABLE)
		job_sent_take(mark(name, "none", &ignored));
	return -1;
}

int
job_once(struct job *j, json_t *record, const char *id, bring_fn *bring,
    struct error *err)
{
	const char *kind = json_get_string(record, "type");
	char_auto *name = xasprintf("%s/%s", kind, id);
	json_auto_t *before = mark(name, NULL, err);

	if (json_get_equals(before, "state", "done")) {
		report_count(j->report, "unchanged", kind);
		return 1;
	}
	if (before == NULL ||
	    bring_marked(j, record, name,
		json_get_equals(before, "state", "begun"), bring, err) < 0)
		return job_leave_out(
		    j, kind, json_get_string(record, "name"), err);
	report_count(j->report, "imported", kind);
	return 1;
}

void
job_add_present(struct job *j, const char *kind, const char *id)
{
	char_auto *key = xasprintf("%s/%s", kind, id);

	json_object_set_new(j->present, key, json_true());
}

bool
job_has(const struct job *j, const char *kind, const char *id)
{
	char_auto *key = xasprintf("%s/%s", kind, id ?: "");

	return json_get_bool(j->present, key);
}

int
job_install(const struct job *j, const char *verb, const char *from,
    const char *to, struct error *err)
{
	const char *words[] = { JOB_PROGRAM, verb, server_directory(), from, to,
		NULL };
	struct stat owner;
	int status;

	if (stat(server_directory(), &owner) < 0 ||
	    (geteuid() != 0 && geteuid() != owner.st_uid))
		return fail(err, ERR_SYSTEM,
		    "only root and its owner can write in %s; run this again "
		    "with sudo",
		    server_directory());
	if (j->dry_run)
		return 0;

	char_auto *output = sibling_run(words, NULL, &status);
	if (status == 0)
		return 0;
	/* The first complaint is the cause of the rest. */
	return fail(err, status == EXIT_OCCUPIED ? ERR_CONFLICT : ERR_SYSTEM,
	    "%.*s", (int)strcspn(output, "\n"),
	    *output ? output : "muster-import died without a word");
}

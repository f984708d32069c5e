/* One run of muster import, which takes the records of muster-import(8). */
#ifndef CLI_IMPORT_JOB_H
#define CLI_IMPORT_JOB_H

#include "common/json.h"

struct job {
	const char *home;
	const char *chat_token; /* Dash's, or NULL */
	bool dry_run, replace_identity;

	json_t *report;
	json_t *present; /* "KIND/ID" of what the home has given the server */

	/* The record of the conversation whose rows are wanted, or NULL. */
	json_t *conversation;
};

/*
 * Fails only if the import cannot go on. Whatever concerns the record alone
 * goes into the report.
 */
typedef int record_fn(struct job *, json_t *record, struct error *);

/*
 * Brings one thing; or in a dry run, only checks that it could. ERR_CONFLICT
 * means that the server has one in its place, and ERR_GONE that what it
 * belongs to is not there.
 */
typedef int bring_fn(struct job *, json_t *record, struct error *);

/*
 * Runs bring, unless an earlier import has for this id, and reports on it under
 * the record's "type" and "name". 1 if it has come, now or then; else 0, or -1
 * as a record_fn.
 */
int job_once(
    struct job *, json_t *record, const char *id, bring_fn *, struct error *);

/* Reports that err kept a thing out. Returns as a record_fn. */
int job_leave_out(
    struct job *, const char *kind, const char *name, const struct error *);

void job_add_present(struct job *, const char *kind, const char *id);
bool job_has(const struct job *, const char *kind, const char *id);

/* For a client call whose reply only has to be there. */
int job_sent_take(json_t *reply);

/*
 * Has muster-import put files in the data directory. The words follow that
 * directory's path, and the last may be NULL. Returns as a bring_fn.
 */
int job_install(const struct job *, const char *verb, const char *from,
    const char *to, struct error *);

#define JOB_PROGRAM "libexec/muster/muster-import"

#endif

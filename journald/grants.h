/*
 * What a toolbox is given. This is the one place that describes a toolbox to
 * the supervisor, and it does so from our records alone.
 */
#ifndef JOURNALD_GRANTS_H
#define JOURNALD_GRANTS_H

#include "journald/request.h"

struct grants {
	const char *workspace;
	bool project;	/* the workspace is one, so it is not made if missing */
	bool read_only; /* the workspace and every mount */
	bool own_home;	/* a named toolbox's, which the agent's others lack */
	const char *engine; /* whose installation it sees, or NULL */
	bool logs_in;	    /* its home is that engine's, not the agent's */
	json_t *mounts;	    /* ["DIR", "DIR:ro"] */
	json_t *skills;	    /* ["DIR"], mounted read-only if they can be */
	json_t *ports;	    /* ["PORT"], of the server's loopback */
	json_t *variables;  /* {NAME: VALUE} */
	json_t *secrets;    /* {NAME: CREDENTIAL} */
};

/*
 * Makes a named toolbox's grants out of a copy of the conversation's, or fails
 * if the configuration has no such toolbox. member follows the kind's prefix.
 */
typedef int grants_fn(
    struct grants *, const json_t *config, const char *member, struct error *);

/* For a grants_fn: only the mounts, env and secrets that this object lists. */
void grants_replace(struct grants *, const json_t *definition);

/* {turn, epoch, part?}. The supervisor answers the lease's holder. */
method_fn grants_open_toolbox;

/* The fields of a "toolbox" message for one that surveys; and their digest. */
json_t *grants_for_survey(const json_t *config, struct error *);
char *grants_digest(const json_t *description);

/* Those fields for a toolbox that has just what the configuration grants. */
json_t *grants_describe(const json_t *config, struct error *);

/* The absolute paths of the configuration's folders of skills. */
json_t *grants_skill_folders(const json_t *config);

/* After an edit: ends the toolboxes with the old grants that no turn is using.
 */
void grants_revoke(struct request *, const char *agent, const char *old_config,
    const char *new_config);

/* Checks the grants in a configuration whose members have their types. */
int grants_check(const json_t *config, struct error *);

/* The path of the agent's own definitions of sub-agents. */
json_t *grants_definition_folder(const json_t *config);

#endif

/* The directory that a request means, when it names a project or a
 * conversation. */
#ifndef JOURNALD_SURFACE_SITES_H
#define JOURNALD_SURFACE_SITES_H

#include "journald/request.h"

/* Declare as `site_auto s = { 0 };`. */
#define site_auto __attribute__((cleanup(site_clear))) struct site

struct site {
	json_t *config; /* as an agent's; a project's has only "workspace" */
	const char *directory;
	int64_t project, conversation; /* one of them is 0 */
	bool archived;
};

/* From the members projectId, which may be a name, and conversationId. */
int site_find(const json_t *names, struct site *, struct error *);
void site_clear(struct site *);

/* Whether a live project or conversation works there; hint's is tried first. */
bool site_is_used(const char *directory, int64_t hint);

#endif

/*
 * What the user attaches for a lead goes on to its executors. A toolbox saves a
 * file at a path made of its id, so that path is the same in each of them.
 */
#ifndef JOURNALD_TEAMS_ATTACHMENTS_H
#define JOURNALD_TEAMS_ATTACHMENTS_H

#include "journald/request.h"

/* Attaches each image of a "user" entry as a file, too. */
void attachments_save_images(int64_t conversation, const struct part *entry);

/*
 * Gives an executor the files of its lead's latest message from the user, and
 * those whose paths the task spells out. Returns their context entries as text.
 */
json_t *attachments_pass_on(int64_t lead, int64_t executor, const char *task);

#endif

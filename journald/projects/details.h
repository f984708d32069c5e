/* A tool call's details are its two events, which an index finds by its id. */
#ifndef JOURNALD_PROJECTS_DETAILS_H
#define JOURNALD_PROJECTS_DETAILS_H

#include "journald/request.h"

/* For each event that has been stored. A delta costs no statement. */
void details_index(int64_t conversation, int64_t seq, const struct part *body);

/*
 * {id, call, turnId?}: the latest call with that id. The parts are its start
 * and any result. "input" and "output" are numbers for output.read, of those
 * that were cut and are still kept whole.
 */
method_fn details_get;

#endif

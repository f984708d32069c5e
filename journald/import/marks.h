/*
 * What imports have brought, by name. A mark outlasts its subject, so that a
 * repeated import does not bring back what has been removed since.
 */
#ifndef JOURNALD_IMPORT_MARKS_H
#define JOURNALD_IMPORT_MARKS_H

#include "journald/request.h"

/* {name, state?}. Replies with the "state" that it had: none, begun or done. */
method_fn import_mark;

#endif

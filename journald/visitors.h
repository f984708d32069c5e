/* For the method of a visit (common/visit.h): has the caller joined to a
 * toolbox. */
#ifndef JOURNALD_VISITORS_H
#define JOURNALD_VISITORS_H

#include "journald/request.h"

/* description is from grants.h, and has gained "name" and "agent". */
void visitor_admit_take(struct request *, json_t *description);

/* To a toolbox that exists only for this link, in the places kept for surveys.
 */
void visitor_admit_once_take(
    struct request *, const char *agent, json_t *description);

#endif

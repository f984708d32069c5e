/* What each conversation is busy with, or waits for. */
#ifndef JOURNALD_SURFACE_WORK_H
#define JOURNALD_SURFACE_WORK_H

#include <jansson.h>

#define WORK_MAX 1000

/* {ID: the schema Work of api/openapi.json}, without those that are idle. */
json_t *work_describe(void);

#endif

/* What makes an imported conversation a sub-agent. Its run has ended. */
#ifndef JOURNALD_IMPORT_LINEAGE_H
#define JOURNALD_IMPORT_LINEAGE_H

#include "journald/request.h"

/* child is ImportedChild of api/openapi.json. Its parent must be here. */
int lineage_import(int64_t key, json_t *child, struct error *);

#endif

/* Reading muster.conf. */
#ifndef COMMON_SETTINGS_FILE_H
#define COMMON_SETTINGS_FILE_H

#include "common/settings.h"

/* Applies its lines up to the first mistake, which the error then places. */
int settings_read_file(
    struct settings *, const char *path, bool may_be_absent, struct error *);

#endif

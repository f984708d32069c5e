/* /api/v1/files: a listing or a file's content, read in a toolbox. */
#ifndef MGMTD_FILES_H
#define MGMTD_FILES_H

#include "api/exchange.h"

exchange_fn files_get;

#endif

/* /api/v1/conversations, apart from their messages. */
#ifndef MGMTD_VIEWS_H
#define MGMTD_VIEWS_H

#include "api/exchange.h"

exchange_fn views_list, views_add, views_get, views_change, views_remove,
    views_archive, views_unarchive, views_add_reference, views_list_references,
    views_get_reference;

#endif

/* The toolbox in which the operator looks at files. */
#ifndef JOURNALD_SURFACE_BROWSING_H
#define JOURNALD_SURFACE_BROWSING_H

#include "journald/request.h"

/* A visit's method, with site_find's members. It sees that directory alone. */
method_fn browsing_visit;

#endif

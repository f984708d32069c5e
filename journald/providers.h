/* Model providers: the predefined ones, and those that the operator adds. */
#ifndef JOURNALD_PROVIDERS_H
#define JOURNALD_PROVIDERS_H

#include "journald/request.h"

method_fn provider_get, provider_list, provider_put, provider_remove,
    provider_changed;

/* {name, api, baseUrl, keyless, predefined}, or NULL with the remedy. */
json_t *provider_load(const char *name, struct error *);

/* All of them, by name. */
json_t *providers_load(void);

/* A copy of url without final slashes, or NULL. Errors call it member. */
char *base_url_check(const char *member, const char *url, struct error *);

#endif

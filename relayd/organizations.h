/* Organizations, and their members' tokens. A key of 0 means none. */
#ifndef RELAYD_ORGANIZATIONS_H
#define RELAYD_ORGANIZATIONS_H

#include <jansson.h>
#include <stdint.h>

#include "common/error.h"

int organization_create(const char *name, struct error *);
int64_t organization_named(const char *name, struct error *);

/* Whose token this is. It may be NULL. */
int64_t organization_bearing(const char *token);

/* Its tokens go, and its servers are removed. */
void organization_remove(int64_t);

/* The caller frees the token, which is stored only as a digest. */
char *token_create(int64_t organization, const char *member, struct error *);
int token_remove(int64_t organization, const char *member, struct error *);

#endif

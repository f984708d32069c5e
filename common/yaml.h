/* A YAML mapping as a JSON object. */
#ifndef COMMON_YAML_H
#define COMMON_YAML_H

#include <jansson.h>

#include "common/error.h"

enum yaml_scalars {
	YAML_ALL_TEXT,
	YAML_TYPED, /* also true, false, null, and numbers as JSON spells them
		     */
};

/* If it fails, *line is where, counted from 1. */
json_t *yaml_read(
    const char *, size_t, enum yaml_scalars, size_t *line, struct error *);

#endif

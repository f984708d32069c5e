#ifndef TOOLBOX_DRIVERS_IMAGES_H
#define TOOLBOX_DRIVERS_IMAGES_H

#include <jansson.h>

/* A turn's images, which may be NULL, as MCP's blocks of content. */
json_t *image_blocks(const json_t *images);

#endif

/* The images, files and references that go with the next message. */
#ifndef CLI_ATTACH_H
#define CLI_ATTACH_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

/* Starts zeroed. */
struct attachments {
	json_t *images;	 /* [{mediaType, data}] */
	json_t *files;	 /* [{name, bytes}] */
	json_t *sources; /* [ID], of conversations to refer to */
	size_t image_bytes;
};

/* Reads the file now. */
int attach_path(struct attachments *, const char *path, struct error *);

/* The same for what was typed: a path, or paths as a shell takes them. */
int attach_typed(struct attachments *, const char *typed, struct error *);

/* The last reply of a conversation, as it is when the message is sent. */
int attach_reference(
    struct attachments *, const char *conversation, struct error *);

size_t attach_count(const struct attachments *);

/* Stores what must be, and adds "images", "files" and "references". */
int attach_to(const struct attachments *, const char *conversation_id,
    json_t *message, struct error *);

void attach_clear(struct attachments *);

#endif

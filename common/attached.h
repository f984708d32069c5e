/* What a message may hold, as its sender and the server both check. */
#ifndef COMMON_ATTACHED_H
#define COMMON_ATTACHED_H

#include <stddef.h>

#define MESSAGE_TEXT_MAX ((size_t)1024 * 1024)
#define MESSAGE_IMAGES_MAX 8
#define MESSAGE_FILES_MAX 8
#define MESSAGE_REFERENCES_MAX 4

#define ATTACHED_IMAGE_MAX ((size_t)5 * 1024 * 1024)
#define ATTACHED_IMAGES_TOTAL_MAX ((size_t)12 * 1024 * 1024)
#define ATTACHED_FILE_MAX ((size_t)20 * 1024 * 1024)

/* Of a file's name: a file system's, less room for a temporary name's. */
#define ATTACHED_NAME_MAX 200

/*
 * An image's media type, or NULL. By content, since providers refuse an image
 * whose type is misnamed.
 */
const char *attached_image_type(const char *bytes, size_t size);

/* Any path or name, made fit for a file and for a header. Free the result. */
char *attached_name(const char *);

#endif

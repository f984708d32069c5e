/* The whole of tools' outputs that were cut, by the number of their call. */
#ifndef JOURNALD_OUTPUTS_H
#define JOURNALD_OUTPUTS_H

#include "journald/tools.h"

/* Stores a "piece" of call "number". A later holder may store it again. */
method_fn output_keep;

/* Replies with that piece, and "more". Number 0 is the latest, and is named. */
method_fn output_read;

/* The tool read_output. */
tool_fn output_show;

/* As output_keep, for an engine's item, which has the "bytes" in base64. */
method_fn output_keep_encoded;

#endif

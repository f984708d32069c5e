/* A conversation's records: its beginning, pages of its rows, and its end. */
#ifndef CLI_IMPORT_CONVERSATIONS_H
#define CLI_IMPORT_CONVERSATIONS_H

#include "cli/import/job.h"

record_fn take_conversation, take_rows, take_finish;

#endif

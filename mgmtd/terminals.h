/* /api/v1/terminals. Input and output go straight to each one's toolbox. */
#ifndef MGMTD_TERMINALS_H
#define MGMTD_TERMINALS_H

#include "api/exchange.h"

exchange_fn terminals_create, terminals_list, terminals_close, terminals_write,
    terminals_resize, terminals_stream;

/* Takes the reply of journald's terminal_open, and answers 201 once it runs. */
answer_fn terminals_start;

/* Ends the streams of output. Their clients go on from where they were. */
void terminals_end_streams(void);

#endif

/* A conversation's statistics, for people. */
#ifndef CLI_STATISTICS_H
#define CLI_STATISTICS_H

#include <jansson.h>

/* {work, time, speed, tokens, context}: a line for each that has figures. */
json_t *statistics_lines(const json_t *figures);

#endif

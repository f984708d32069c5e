/* The other programs of this build or installation. */
#ifndef CLI_SIBLINGS_H
#define CLI_SIBLINGS_H

#include <stdio.h>
#include <sys/stat.h>

#include "common/error.h"

/* From a path below the prefix, as in bin/musterd. The caller frees it. */
char *sibling_path(const char *, struct error *);

/*
 * Runs words[0], a path as above, and gives all that it printed, for the caller
 * to free. Root runs it as the owner of as, unless that is NULL. *status is its
 * exit status, or -1 if it has none.
 */
char *sibling_run(const char **words, const struct stat *as, int *status);

/* Starts one whose standard output is read as it comes. The caller waits. */
FILE *sibling_open(const char **words, pid_t *, struct error *);

/* Of sibling_run's output. A program that fails names the cause there. */
const char *sibling_last_line(const char *output);

#endif

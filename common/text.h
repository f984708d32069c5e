/* UTF-8 text, and turning outside bytes into it. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <stdbool.h>
#include <stddef.h>

bool text_valid(const char *, size_t);

/* A terminated copy with U+FFFD for each NUL and each invalid sequence. */
char *text_clean(const char *, size_t);

/* The longest start of at most max bytes that ends on a whole character. */
size_t text_fit(const char *, size_t size, size_t max);

/* The number of the line that holds this byte, from 1. */
size_t text_line_at(const char *, size_t offset);

/* These take valid, terminated text. Space is Unicode's, and the BOM. */
size_t text_characters(const char *);
bool text_blank(const char *);
bool text_has_control(const char *);
char *text_trim(const char *);

/* pattern is a sound extended regular expression. */
bool text_matches(const char *, const char *pattern);

/* Trimmed, each run of space made one blank, and cut to max characters. */
char *text_preview(const char *, size_t max);

#endif

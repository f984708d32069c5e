/* QR codes, drawn in text. */
#ifndef CLI_QR_H
#define CLI_QR_H

#include "common/error.h"

/* On stdout. In a terminal it is black on white, whatever the theme. */
int qr_print(const char *text, struct error *);

#endif

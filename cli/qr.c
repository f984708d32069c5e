#include <qrencode.h>
#include <stdbool.h>
#include <stdio.h>

#include "cli/output.h"
#include "cli/qr.h"

#define MARGIN 4 /* the quiet zone that the standard asks for */

/* From the colour cube, because themes redefine the first sixteen. */
#define WHITE_ON_BLACK "\033[38;5;231;48;5;16m"
#define RESET "\033[0m"

static bool
is_light(const QRcode *code, int x, int y)
{
	return x < 0 || y < 0 || x >= code->width || y >= code->width ||
	    !(code->data[y * code->width + x] & 1);
}

/*
 * A character holds two modules, one above the other. The ink is the light
 * ones, so that without colours it is still right on a dark screen.
 */
static void
print_line(const QRcode *code, int y, bool styled)
{
	static const char *const blocks[2][2] = { { " ", "\u2584" },
		{ "\u2580", "\u2588" } };

	fputs(styled ? WHITE_ON_BLACK : "", stdout);
	for (int x = -MARGIN; x < code->width + MARGIN; x++)
		fputs(blocks[is_light(code, x, y)][is_light(code, x, y + 1)],
		    stdout);
	puts(styled ? RESET : "");
}

int
qr_print(const char *text, struct error *err)
{
	QRcode *code = QRcode_encodeString8bit(text, 0, QR_ECLEVEL_L);
	bool styled = output_styled();

	if (code == NULL)
		return fail(err, ERR_SYSTEM, "cannot make the QR code: %m");
	for (int y = -MARGIN; y < code->width + MARGIN; y += 2)
		print_line(code, y, styled);
	QRcode_free(code);
	return 0;
}

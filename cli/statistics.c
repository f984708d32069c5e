#include "cli/statistics.h"
#include "common/alloc.h"
#include "common/json.h"

/* In a line's order. A figure is shown divided by "per" and by "unit". */
static const struct figure {
	const char *line, *name, *per;
	double unit;
	int places;
	const char *before, *after;
} shown[] = {
	{ "work", "turns", NULL, 1, 0, "turns ", "" },
	{ "work", "steps", NULL, 1, 0, "tool calls ", "" },
	{ "time", "llmMs", NULL, 1000, 1, "model ", " s" },
	{ "time", "toolMs", NULL, 1000, 1, "tools ", " s" },
	{ "speed", "ttftMs", "ttftSteps", 1000, 2, "first token after ", " s" },
	{ "speed", "decodeTokens", "decodeMs", 0.001, 0, "", " tokens/s" },
	{ "tokens", "inputTokens", NULL, 1, 0, "in ", "" },
	{ "tokens", "outputTokens", NULL, 1, 0, "out ", "" },
	{ "tokens", "cacheReadTokens", NULL, 1, 0, "cache read ", "" },
	{ "tokens", "cacheWriteTokens", NULL, 1, 0, "cache write ", "" },
	{ "context", "contextUsed", NULL, 1, 0, "used ", "" },
	{ "context", "contextSize", NULL, 1, 0, "size ", "" },
};

json_t *
statistics_lines(const json_t *figures)
{
	json_t *lines = json_object();

	for (const struct figure *f = shown; f < shown + nitems(shown); f++) {
		const json_t *value = json_object_get(figures, f->name);
		json_int_t per = f->per ? json_get_integer(figures, f->per) : 1;
		const char *earlier = json_get_string(lines, f->line);

		if (value != NULL && per > 0)
			json_object_set_new(lines, f->line,
			    json_sprintf("%s%s%s%.*f%s", earlier ?: "",
				earlier ? ", " : "", f->before, f->places,
				json_number_value(value) / (double)per /
				    f->unit,
				f->after));
	}
	return lines;
}

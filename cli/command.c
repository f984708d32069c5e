#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "common/alloc.h"
#include "common/text.h"

/* The switches that every command takes. */
static const struct {
	const char *word;
	size_t member;
} switches[] = {
	{ "--json", offsetof(struct command, json) },
	{ "--help", offsetof(struct command, help) },
	{ "-h", offsetof(struct command, help) },
	{ "--version", offsetof(struct command, version) },
};

static const struct flag data_dir_flag = {
	.name = "data-dir",
	.value = "DIR",
	.any_bytes = true,
};

static int
flag_index(const struct verb *verb, const char *name)
{
	if (verb == NULL || verb->flags == NULL)
		return -1;
	for (int i = 0; i < FLAGS_MAX && verb->flags[i].name != NULL; i++)
		if (strcmp(verb->flags[i].name, name) == 0 ||
		    (name[0] == '-' && name[1] != '\0' &&
			name[1] == verb->flags[i].letter && name[2] == '\0'))
			return i;
	return -1;
}

const char *
command_flag(const struct command *c, const char *name)
{
	int i = flag_index(c->verb, name);

	return i < 0 ? NULL : c->values[i];
}

long
command_number(const struct command *c, const char *name, long otherwise)
{
	const char *value = command_flag(c, name);

	return value != NULL ? strtol(value, NULL, 10) : otherwise;
}

static bool
in_range(const char *digits, long min, long max)
{
	if (*digits == '\0' || digits[strspn(digits, "0123456789")] != '\0')
		return false;
	errno = 0;
	long n = strtol(digits, NULL, 10);
	return errno == 0 && n >= min && n <= max;
}

static int
check_value(const struct flag *flag, const char *value, struct error *err)
{
	if (flag->any_bytes && *value == '\0')
		return fail(err, ERR_INVALID, "--%s is empty", flag->name);
	if (!flag->any_bytes && !text_valid(value, strlen(value)))
		return fail(
		    err, ERR_INVALID, "--%s is not valid UTF-8", flag->name);
	if (flag->max > 0 && !in_range(value, !flag->from_zero, flag->max))
		return fail(err, ERR_INVALID,
		    "--%s takes a whole number from %d to %ld", flag->name,
		    !flag->from_zero, flag->max);
	return flag->check != NULL ? flag->check(value, err) : 0;
}

static int
removal_index(const struct verb *verb, const char *name)
{
	int i = strncmp(name, "no-", 3) == 0 ? flag_index(verb, name + 3) : -1;

	return i >= 0 && verb->flags[i].list ? i : -1;
}

static int
add_item(struct command *c, struct item item, struct error *err)
{
	if (c->nitems == ITEMS_MAX)
		return fail(err, ERR_INVALID,
		    "one command takes at most %d items", ITEMS_MAX);
	c->items[c->nitems++] = item;
	return 0;
}

/* Returns how many words it used. */
static int
take_flag(struct command *c, char *const *words, struct error *err)
{
	for (size_t i = 0; i < nitems(switches); i++)
		if (strcmp(words[0], switches[i].word) == 0) {
			*(bool *)((char *)c + switches[i].member) = true;
			return 1;
		}

	size_t length = strcspn(words[0], "=");
	char_auto *word = xstrndup(words[0], length);
	const char *name = word[1] == '-' ? word + 2 : word;
	const char *joined = words[0][length] ? words[0] + length + 1 : NULL;
	const struct flag *flag = &data_dir_flag;
	const char **slot = &c->data_dir;
	int removal = removal_index(c->verb, name);
	int i = removal >= 0 ? removal : flag_index(c->verb, name);

	if (i >= 0) {
		flag = &c->verb->flags[i];
		slot = &c->values[i];
	} else if (strcmp(name, flag->name) != 0) {
		return fail(err, ERR_INVALID, "unknown option %s", word);
	}
	bool repeats = flag->repeats || flag->list;
	if (*slot != NULL && !repeats)
		return fail(err, ERR_INVALID, "%s is given twice", word);
	if (flag->value == NULL) {
		*slot = "";
		return joined ?
		    fail(err, ERR_INVALID, "%s takes no value", word) :
		    1;
	}
	if ((*slot = joined != NULL ? joined : words[1]) == NULL)
		return fail(err, ERR_INVALID, "%s needs a value", word);
	if (removal < 0 && check_value(flag, *slot, err) < 0)
		return -1;
	if (repeats &&
	    add_item(c, (struct item){ flag->name, *slot, removal >= 0 }, err) <
		0)
		return -1;
	return joined != NULL ? 1 : 2;
}

static int
take_noun(struct command *c, const struct noun *const *nouns, const char *word,
    struct error *err)
{
	if (strcmp(word, "help") == 0) {
		c->help = true;
		return 0;
	}
	for (; *nouns != NULL; nouns++)
		if (strcmp((*nouns)->name, word) == 0) {
			c->noun = *nouns;
			if (c->noun->verbs[0].name[0] == '\0')
				c->verb = c->noun->verbs;
			return 0;
		}
	return fail(err, ERR_INVALID, "unknown command '%s'", word);
}

static int
take_verb(struct command *c, const char *word, struct error *err)
{
	for (const struct verb *v = c->noun->verbs; v->name != NULL; v++)
		if (strcmp(v->name, word) == 0) {
			c->verb = v;
			return 0;
		}
	return fail(
	    err, ERR_INVALID, "unknown command '%s %s'", c->noun->name, word);
}

/* A surplus word is not quoted back, for it may be a misplaced secret. */
static int
take_operand(struct command *c, const char *word, struct error *err)
{
	for (size_t i = 0; i < OPERANDS_MAX && c->verb->operands[i]; i++) {
		const char *name = c->verb->operands[i];

		if (c->operands[i] != NULL)
			continue;
		if (!text_valid(word, strlen(word)))
			return fail(
			    err, ERR_INVALID, "%s is not valid UTF-8", name);
		if (text_blank(word))
			return fail(err, ERR_INVALID, "%s is empty", name);
		c->operands[i] = word;
		return 0;
	}
	return fail(err, ERR_INVALID, "too many arguments");
}

static int
take_word(struct command *c, const struct noun *const *nouns, const char *word,
    struct error *err)
{
	if (c->noun == NULL)
		return take_noun(c, nouns, word, err);
	if (c->verb == NULL)
		return take_verb(c, word, err);
	return take_operand(c, word, err);
}

static int
check_flags(const struct command *c, struct error *err)
{
	bool any = false;

	for (const struct flag *f = c->verb->flags; f && f->name; f++) {
		bool given = command_flag(c, f->name) != NULL;

		if (!given && f < c->verb->flags + c->verb->required &&
		    !(f->unless && command_flag(c, f->unless)))
			return fail(
			    err, ERR_INVALID, "--%s is missing", f->name);
		if (given && f->excludes && command_flag(c, f->excludes))
			return fail(err, ERR_INVALID,
			    "give --%s or --%s, not both", f->name,
			    f->excludes);
		any = any || given;
	}
	if (c->verb->needs_flag && !any)
		return fail(err, ERR_INVALID, "give at least one option");
	return 0;
}

static int
check_complete(const struct command *c, struct error *err)
{
	if (c->verb == NULL)
		return fail(err, ERR_INVALID, "a command is missing");
	for (size_t i = 0; i < OPERANDS_MAX && c->verb->operands[i]; i++)
		if (c->operands[i] == NULL && c->verb->operands[i][0] != '[')
			return fail(err, ERR_INVALID, "%s is missing",
			    c->verb->operands[i]);
	return check_flags(c, err);
}

int
command_parse(struct command *c, const struct noun *const *nouns,
    char *const *argv, struct error *err)
{
	bool flags_over = false;

	*c = (struct command){ 0 };
	for (int used; *argv != NULL; argv += used) {
		used = 1;
		if (flags_over || argv[0][0] != '-' || argv[0][1] == '\0') {
			if (take_word(c, nouns, *argv, err) < 0)
				return -1;
		} else if (strcmp(*argv, "--") == 0) {
			if (c->operands[0] != NULL && c->verb->takes_rest) {
				c->rest = argv + 1;
				break;
			}
			flags_over = true;
		} else if ((used = take_flag(c, argv, err)) < 0) {
			return -1;
		}
	}
	return c->help || c->version ? 0 : check_complete(c, err);
}

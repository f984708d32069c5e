#include <sodium.h>
#include <string.h>

#include "common/alloc.h"
#include "common/id.h"

struct uuid
uuid_new(void)
{
	static const size_t groups[] = { 4, 2, 2, 2, 6 };
	unsigned char bytes[16], *from = bytes;
	struct uuid id;
	char *to = id.text;

	randombytes_buf(bytes, sizeof(bytes));
	bytes[6] = (bytes[6] & 0x0f) | 0x40;
	bytes[8] = (bytes[8] & 0x3f) | 0x80;
	for (size_t i = 0; i < nitems(groups); i++) {
		if (i > 0)
			*to++ = '-';
		sodium_bin2hex(to, 2 * groups[i] + 1, from, groups[i]);
		from += groups[i];
		to += 2 * groups[i];
	}
	return id;
}

struct ulid
ulid_new(int64_t now)
{
	static const char digits[] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
	struct ulid id = { 0 };

	randombytes_buf(id.text, sizeof(id.text) - 1);
	for (int i = 0; i < 26; i++)
		id.text[i] =
		    digits[(i < 10 ? now >> 5 * (9 - i) : id.text[i]) & 31];
	return id;
}

char *
random_hex(size_t size)
{
	char_auto *bytes = xmalloc(size);
	char *hex = xmalloc(2 * size + 1);

	randombytes_buf(bytes, size);
	return sodium_bin2hex(hex, 2 * size + 1, (unsigned char *)bytes, size);
}

char *
base64_encode(const void *bytes, size_t size, int variant)
{
	size_t room = sodium_base64_encoded_len(size, variant);

	return sodium_bin2base64(xmalloc(room), room, bytes, size, variant);
}

char *
base64_decode(const char *text, int variant, size_t *size)
{
	size_t length = strlen(text);
	char_auto *bytes = xmalloc(length);

	if (sodium_base642bin((unsigned char *)bytes, length, text, length,
		NULL, size, NULL, variant) < 0)
		return NULL;
	return char_steal(&bytes);
}

bool
secret_is_token(const char *token)
{
	for (const char *p = token; *p != '\0'; p++)
		if (*p <= ' ' || *p > '~')
			return false;
	return *token != '\0' && strlen(token) <= SECRET_TOKEN_MAX;
}

bool
secret_equal(const char *a, const char *b)
{
	size_t size = strlen(a);

	return size == strlen(b) && sodium_memcmp(a, b, size) == 0;
}

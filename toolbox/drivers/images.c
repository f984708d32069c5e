#include "toolbox/drivers/images.h"

json_t *
image_blocks(const json_t *images)
{
	json_t *blocks = json_array(), *image;
	size_t i;

	json_array_foreach (images, i, image)
		json_array_append_new(blocks,
		    json_pack("{s:s,s:O,s:O}", "type", "image", "mimeType",
			json_object_get(image, "mediaType"), "data",
			json_object_get(image, "data")));
	return blocks;
}

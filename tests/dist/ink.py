"""Tells letters in a picture from the nothing, or the boxes, that are drawn without a font."""

from PIL import Image

TITLE = (24, 12, 324, 40)


def has_title(path):
    """The boxes that stand for missing letters are all equally high."""
    with Image.open(path) as picture:
        title = picture.convert("L").crop(TITLE).point(lambda shade: 255 * (shade < 128))
    columns = [title.crop((x, 0, x + 1, title.height)).getbbox() for x in range(title.width)]
    tops = {column[1] for column in columns if column}
    return len(tops) > 5 and title.histogram()[255] < title.width * title.height / 4

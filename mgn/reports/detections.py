"""Drawing what an image parser found."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from executor.scene import Scene
from mgn.io.images import DRAWING, is_drawing, read_image
from mgn.io.output import PathLike, atomic_path

MIN_WIDTH = 960  # smaller pictures are enlarged, to leave the labels room
SURE, UNSURE = "white", "orange"
SURE_FROM = 0.9


def draw_objects(image: Image.Image, scene: Scene) -> Image.Image:
    """Draw each object's box, centre and number on the RGB image, above a list of the objects."""
    scale = max(1.0, MIN_WIDTH / image.width)
    width, height = round(image.width * scale), round(image.height * scale)
    line = width // 45
    rows = (len(scene.objects) + 1) // 2
    sheet = Image.new("RGB", (width, height + line * (rows + 1)), (32, 32, 32))
    sheet.paste(image.resize((width, height), Image.Resampling.BICUBIC))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(0.75 * line)
    for index, item in enumerate(scene.objects):
        ink = SURE if item.confidence is None or item.confidence >= SURE_FROM else UNSURE
        if item.box:
            xs, ys = (sorted(scale * value for value in item.box[axis::2]) for axis in (0, 1))
            pen.rectangle((xs[0], ys[0], xs[1], ys[1]), outline=ink, width=max(1, line // 12))
        if item.pixel_coords:
            centre = (scale * item.pixel_coords[0], scale * item.pixel_coords[1])
            pen.text(centre, str(index), ink, font, anchor="mm", stroke_width=2, stroke_fill="black")
        elif item.box:
            pen.text((xs[0] + 3, ys[0] + 1), str(index), ink, font, stroke_width=2, stroke_fill="black")
        label = scene.describe(index) + ("" if item.confidence is None else f"  {item.confidence:.0%}")
        pen.text((line + index // rows * width / 2, height + line * (index % rows + 0.5)), label, ink, font)
    return sheet


def write_drawing(image: Path, scene: Scene, folder: PathLike, source: PathLike | None = None) -> None:
    """Draw the scene on the file ``image``, and save the result as a PNG of the same name in ``folder``.

    Args:
        source: the folder of input pictures, which must not be overwritten.
    """
    target, mark = Path(folder, scene.image_filename or image.name).with_suffix(".png"), PngInfo()
    mark.add_text(*next(iter(DRAWING.items())))
    among = source and target.resolve().is_relative_to(Path(source).resolve()) and not is_drawing(target)
    with atomic_path(target, [image, target if among else None]) as draft:
        draw_objects(read_image(image), scene).save(draft, compress_level=1, pnginfo=mark)

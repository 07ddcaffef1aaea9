"""recolor, on files that Pillow writes and reads."""

from pathlib import Path

import numpy as np
import ot
import pytest
from PIL import Image, ImageCms, ImageOps
from program import refusal, run


def picture(seed, height=40, width=56):
    """Smooth colours that differ from seed to seed, and under every turn and flip."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width] / max(height, width)
    waves = [
        np.sin(random.uniform(1, 5) * x + random.uniform(1, 5) * y + random.uniform(0, 6)) for _ in range(3)
    ]
    return (np.stack(waves, axis=2) * random.uniform(20, 50, 3) + random.uniform(80, 170, 3)).astype(np.uint8)


def save(name, pixels, **options):
    Image.fromarray(pixels).save(name, **options)


def pixels_of(name):
    with Image.open(name) as image:
        return np.asarray(image).astype(int)


def recolored(image, palette, *options, output="out.png"):
    run("recolor", image, palette, "--output", output, *options)
    return pixels_of(output)


def colour_distance(first, second):
    return np.sqrt(
        ot.emd2([], [], ot.dist(first.reshape(-1, 3)[::3] * 1.0, second.reshape(-1, 3)[::3] * 1.0))
    )


def test_takes_the_palettes_colours():
    image, palette = picture(1), picture(2, 30, 45)
    save("a.png", image)
    save("b.png", palette)
    result = recolored("a.png", "b.png")
    assert result.shape == image.shape
    assert result.mean(axis=(0, 1)) == pytest.approx(palette.mean(axis=(0, 1)), abs=0.5)
    assert colour_distance(result, palette) < 0.15 * colour_distance(image, palette)
    assert np.abs(recolored("a.png", "b.png", "--strength 0.5") - (result + image) / 2).max() <= 1
    assert np.abs(recolored("a.png", "b.png", output="out.JPG") - result).mean() < 2
    assert np.array_equal(recolored("a.png", "b.png", "--threads 1"), result)


def test_a_picture_is_unchanged_by_its_own_palette():
    save("a.png", picture(1))
    assert np.abs(recolored("a.png", "a.png") - picture(1)).max() <= 1


def test_flat_pictures():
    save("a.png", picture(1))
    save("flat.png", np.full((1, 1, 3), (200, 31, 99), np.uint8))
    assert recolored("flat.png", "a.png")[0, 0] == pytest.approx(picture(1).mean(axis=(0, 1)), abs=0.6)
    assert np.abs(recolored("a.png", "flat.png") - (200, 31, 99)).mean() < 4


def test_alpha_is_kept_and_hidden_colours_do_not_count():
    alpha = np.tile(np.array([0, 255, 128, 255], np.uint8), (40, 14))
    for name, seed in (("a", 1), ("b", 2)):
        rgba = np.dstack([picture(seed), alpha])
        save(f"{name}.png", rgba)
        rgba[alpha == 0, :3] = 255
        save(f"{name}_hidden.png", rgba)
    result = recolored("a.png", "b.png")
    assert np.array_equal(result[..., 3], alpha)
    assert np.array_equal(recolored("a_hidden.png", "b_hidden.png")[alpha > 0], result[alpha > 0])
    assert "transparency" in refusal("recolor a.png b.png --output out.jpg")


def test_grey_stays_grey_unless_the_palette_has_colour():
    save("grey.png", picture(1)[..., 0].astype(np.uint16) * 257 + 5)
    save("dark.jpg", picture(2)[..., 0] // 2)
    save("colour.png", picture(3))
    result = recolored("grey.png", "dark.jpg")
    assert result.shape == (40, 56)
    assert result.mean() / 257 == pytest.approx(pixels_of("dark.jpg").mean(), abs=0.5)
    assert np.array_equal(recolored("grey.png", "dark.jpg", "--strength 0"), pixels_of("grey.png"))
    assert recolored("dark.jpg", "colour.png").mean(axis=(0, 1)) == pytest.approx(
        picture(3).mean(axis=(0, 1)), abs=0.5
    )


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("P", {"format": "PNG"}),
        ("P", {"format": "PNG", "transparency": 3}),
        ("1", {"format": "PNG"}),
        ("LA", {"format": "PNG"}),
        ("RGB", {"format": "JPEG", "progressive": True}),
        ("CMYK", {"format": "JPEG"}),
    ],
)
def test_reads_what_pillow_reads_whatever_the_name(mode, options):
    Image.fromarray(picture(1)).convert(mode).save("a.png", **options)
    run("recolor a.png a.png --strength 0 --output out.png")
    with Image.open("a.png") as given, Image.open("out.png") as written:
        assert np.abs(np.asarray(given.convert("RGBA"), int) - np.asarray(written.convert("RGBA"))).max() <= 1


@pytest.mark.parametrize(("orientation", "name"), [*((turn, "a.jpg") for turn in range(1, 9)), (6, "a.png")])
def test_pictures_are_turned_upright(orientation, name):
    exif = Image.Exif()
    exif[0x0112] = orientation
    save(name, picture(1), exif=exif)
    with Image.open(name) as image:
        upright = np.asarray(ImageOps.exif_transpose(image))
    assert np.abs(recolored(name, name, "--strength 0") - upright).max() <= 1


@pytest.mark.parametrize("extension", ["png", "jpg"])
def test_the_palettes_colour_profile_comes_with_its_colours(extension):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    save("a.png", picture(1))
    save(f"b.{extension}", picture(2), icc_profile=profile)
    run(f"recolor a.png b.{extension} --output out.{extension}")
    with Image.open(f"out.{extension}") as image:
        assert image.info["icc_profile"] == profile


def test_refusals():
    save("a.png", picture(1))
    save("clear.png", np.zeros((3, 3, 4), np.uint8))
    save("b.gif", picture(1))
    for name in ("cut.png", "cut.jpg"):
        save(name, picture(1))
        Path(name).write_bytes(Path(name).read_bytes()[:-100])
        assert f"{name}: the" in refusal("recolor a.png", name, "--output out.png")
    assert "not a PNG or JPEG" in refusal("recolor b.gif a.png --output out.png")
    assert "missing.png" in refusal("recolor a.png missing.png --output out.png")
    assert "transparent" in refusal("recolor a.png clear.png --output out.png")
    assert ".jpeg" in refusal("recolor a.png a.png --output out.gif")
    assert "a.png" in refusal("recolor a.png a.png --output a.png")

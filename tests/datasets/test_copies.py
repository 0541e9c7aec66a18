from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from cariesight.core.case import Case
from cariesight.datasets.copies import find_copies, searching_once
from cariesight.datasets.drawn.bitewing import draw_bitewing


@cache
def phantom(seed):
    return Image.fromarray(draw_bitewing(seed).image.pixels)


def saved(folder, pictures, suffix=".jpg"):
    paths = [folder / f"{number:02}{suffix}" for number in range(len(pictures))]
    for path, picture in zip(paths, pictures, strict=True):
        picture.save(path)
    return [Case(path.name, {}, path) for path in paths]


def with_name_burnt_in(picture):
    picture = picture.copy()
    ImageDraw.Draw(picture).text((20, 400), "A. Patient 1980", fill=255, font_size=24)
    return picture


CHANGES = {
    "shrunk": lambda picture: picture.resize((320, 224)),
    "squeezed": lambda picture: picture.resize((416, 416)),
    "mirrored": ImageOps.mirror,
    "flipped": ImageOps.flip,
    "turned over": lambda picture: picture.rotate(180),
    "brightened": lambda picture: ImageEnhance.Brightness(picture).enhance(1.3),
    "gamma": lambda picture: picture.point(lambda value: 255 * (value / 255) ** 1.6),
    "recropped": lambda picture: picture.crop((70, 10, 620, 410)),
    "bordered": lambda picture: ImageOps.expand(picture, 30),
    "colour": lambda picture: picture.convert("RGB"),
    "named": with_name_burnt_in,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_found_among_lookalikes(tmp_path, change):
    pictures = [*map(phantom, range(6)), CHANGES[change](phantom(2))]
    assert find_copies(saved(tmp_path, pictures)).groups == [[2, 6]]


def test_a_12_bit_copy_is_found(tmp_path):
    deep = Image.fromarray(np.asarray(phantom(0)).astype(np.uint16) * 16)
    assert find_copies(saved(tmp_path, [phantom(0), deep], ".png")).groups == [[0, 1]]


def test_two_large_batches_of_copies_form_one_group(tmp_path):
    pictures = [phantom(0)] * 10 + [ImageOps.mirror(phantom(0))] * 10
    assert find_copies(saved(tmp_path, pictures)).groups == [list(range(20))]


@pytest.mark.parametrize("teeth", [0, 5, 8])
@pytest.mark.parametrize("noise", [0, 6])
def test_pictures_from_one_template_stay_apart(tmp_path, teeth, noise):
    random, pictures = np.random.default_rng(0), []
    for number in range(12):
        picture = Image.new("L", (320, 240), 60)
        draw = ImageDraw.Draw(picture)
        for left in np.linspace(10, 310, teeth, endpoint=False):
            draw.rounded_rectangle((left, 20, left + 250 / teeth, 220), 12, fill=190)
        draw.circle((25 + 23 * number, 40 + 13 * number), 8, fill=110)
        noisy = np.asarray(picture) + random.normal(0, noise, (240, 320))
        pictures.append(Image.fromarray(noisy.astype(np.uint8)))
    assert find_copies(saved(tmp_path, pictures)).groups == []


def test_blank_broken_and_missing_images_are_listed_and_not_joined(tmp_path):
    cases = saved(tmp_path, [Image.new("L", (64, 64), 40)] * 3)
    cases[2].path.write_bytes(b"not a picture")
    copies = find_copies([*cases, Case("absent.png", {})])
    assert (copies.groups, copies.blank, copies.missing) == ([], [0, 1], [3])
    assert list(copies.unreadable) == [2]


def test_a_search_is_remembered_only_within_its_block(tmp_path):
    cases = saved(tmp_path, [phantom(0), phantom(1), phantom(0)])
    with searching_once():
        assert find_copies(cases[:2]).groups == []
        assert find_copies(cases).groups == [[0, 2]]
        phantom(2).save(cases[2].path)
        assert find_copies(cases[::2]).groups == [[0, 1]]
    assert find_copies(cases[::2]).groups == []


def test_roboflow_names_tie_augmentations_unless_every_file_had_that_name():
    names = ["train/7_jpg.rf.0a1b.jpg", "train/17_jpg.rf.2c3d.jpg", "valid/7_jpg.rf.4e5f.jpg"]
    names += [f"image_jpg.rf.{number:032x}.jpg" for number in range(60)]
    assert find_copies([Case(name, {}) for name in names]).groups == [[0, 2]]


def test_one_name_is_one_picture_only_where_no_pixels_say_otherwise(tmp_path):
    cases = [Case("1.jpg", {}, case.path) for case in saved(tmp_path, [phantom(0), phantom(1)])]
    assert find_copies(cases).groups == []
    assert find_copies([cases[0], Case("1.jpg", {})]).groups == [[0, 1]]


def test_real_panoramics_give_the_known_copies_and_no_others(shared_data):
    paths = sorted((shared_data / "panoramic-caries/images").iterdir())
    groups = find_copies([Case(path.name, {}, path) for path in paths]).groups
    assert [[paths[index].stem for index in group] for group in groups] == [
        ["10-544d", "10-c612", "30-5e30", "30-a751"],
        ["20-09c7", "26-0f04"],
        ["605-617f", "624-9083"],
    ]


def test_a_real_recrop_is_found(shared_data):
    paths = [shared_data / f"photo-caries/images/{n}.jpg" for n in ("44bd8b7705", "84ddbe06fe")]
    assert find_copies([Case(path.name, {}, path) for path in paths]).groups == [[0, 1]]

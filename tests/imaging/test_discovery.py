import os
import sys

import pytest

from cariesight.core.errors import InputError
from cariesight.imaging.discovery import RESULTS_MARKER, find_images
from cariesight.imaging.reading import read_image
from tests.imaging.dicoms import dataset_of, dicom, written
from tests.imaging.pictures import radiograph

DICOM = dicom(radiograph())
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links and named pipes")


def make(root, *names, content=b"0 0.5 0.5 0.1 0.1\n" * 20):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def found(root, *given, **options):
    paths = find_images([root / name for name in given or [""]], **options)
    return [path.relative_to(root).as_posix() for path in paths]


def test_folders_are_walked_in_natural_order(tmp_path):
    names = ["2.PNG", "10.jpg", "a/x9.Tiff", "a/x10.dcm", "B.heic", "c/d/é 1.JPEG"]
    make(tmp_path, *reversed(names))
    assert found(tmp_path) == names


def test_what_is_no_image_is_passed_over(tmp_path):
    make(tmp_path, "a.jpg", "a.txt", "labels.json", "README", "Thumbs.db", "._a.jpg", ".b.png")
    make(tmp_path, ".git/c.png", "__MACOSX/d.png")
    assert found(tmp_path) == ["a.jpg"]


@pytest.mark.parametrize("given", ["", "DICOMDIR"])
def test_dicom_disc(tmp_path, given):
    make(tmp_path, "DICOMDIR", "P1/1.2.840.10008.77", "P1/IM0001", "P1/scan.rvg", content=DICOM)
    make(tmp_path, "P2/OLD", content=written(dataset_of(radiograph()), implicit_vr=False))
    make(tmp_path, "viewer.exe", "AUTORUN.INF")
    assert found(tmp_path, given) == ["P1/1.2.840.10008.77", "P1/IM0001", "P1/scan.rvg", "P2/OLD"]


def test_files_given_by_name_are_always_yielded_in_their_order(tmp_path):
    make(tmp_path, "notes.txt", ".hidden.png")
    names = ["notes.txt", "missing.png", ".hidden.png", "gone/DICOMDIR"]
    assert found(tmp_path, *names) == names


def test_results_are_not_inputs_unless_asked_for(tmp_path):
    make(tmp_path, "a.png", "out/a.png", "old/overlays/a.png", f"old/{RESULTS_MARKER}")
    assert found(tmp_path, skip=tmp_path / "old" / ".." / "out") == ["a.png"]
    assert found(tmp_path, "old") == ["old/overlays/a.png"]


def test_walk_is_lazy(tmp_path):
    make(tmp_path, "a.png", "b/1.png")
    paths = find_images([tmp_path])
    next(paths)
    make(tmp_path, "b/2.png")
    assert [path.name for path in paths] == ["1.png", "2.png"]


@posix_only
def test_links_are_followed_but_not_round_a_loop(tmp_path):
    make(tmp_path, "in/a.png", "linked/b.png", "other patient/c.png")
    for name, target in {"again": ".", "link": "../linked", "up": "..", "x.txt": "x.txt"}.items():
        (tmp_path / "in" / name).symlink_to(target)
    os.mkfifo(tmp_path / "in" / "pipe")
    assert found(tmp_path, "in") == ["in/a.png", "in/link/b.png"]


def test_folder_that_cannot_be_listed_is_reported_and_the_rest_found(tmp_path, monkeypatch):
    make(tmp_path, "locked/a.png", "open/b.png")

    def refusing(list_folder):  # Real permissions do not bind root, or Windows.
        def guarded(path):
            if str(path).endswith("locked"):
                raise PermissionError(13, "Permission denied")
            return list_folder(path)

        return guarded

    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", refusing(os.listdir))
        patch.setattr(os, "scandir", refusing(os.scandir))
        assert found(tmp_path) == ["locked", "open/b.png"]
        with pytest.raises(InputError, match="Permission denied"):
            read_image(tmp_path / "locked")

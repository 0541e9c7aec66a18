import base64
import csv
import html
import io
import json
import os
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import PIL.Image
import pytest

from cariesight.core.errors import UsageError
from cariesight.core.image import Image
from cariesight.imaging.discovery import find_images
from cariesight.reports import image_report
from cariesight.reports.results_folder import ResultsFolder, dicom_paths, output_name
from tests.reports.examples import (
    CARIES,
    RESTORATION,
    analysed,
    card,
    mouth,
    not_analysed,
    numberer,
)

IMAGE = Image(np.full((200, 400), 90, np.uint8), (400, 200))
OUT = Path("out")
FOLDER_WIDE = ("report.html", "summary.csv", "findings.csv", "results.jsonl")


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "abcd":
        Path(f"{name}.png").write_bytes(b"pixels")


def opened(out=OUT, **changes):
    return ResultsFolder(out, **{"cards": [card()], "threshold": None, "settings": "s"} | changes)


def run(*results, picture=IMAGE, **changes):
    with opened(**changes) as folder:
        for result in results:
            folder.save(Path(result.image), result, None if result.status == "error" else picture)
            folder.add(Path(result.image), result)


def finished(name="a.png", **changes):
    with opened(**changes) as folder:
        return folder.finished(Path(name))


def own(suffix, name="a.png"):
    return OUT / "per-image" / f"{output_name(Path(name))}{suffix}"


def table(name):
    with (OUT / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def source(page=OUT / "report.html"):
    return page.read_text(encoding="utf-8")


def words(page=OUT / "report.html"):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source(page))).split())


def test_every_status_in_every_folder_wide_file():
    results = [
        analysed(RESTORATION, CARIES, image="d.png"),
        not_analysed("rejected", "b.png"),
        analysed(),
        not_analysed("error", "c.png"),
    ]
    run(*results)
    lines = "".join(f"{result.to_json()}\n" for result in results)
    assert (OUT / "results.jsonl").read_bytes() == lines.encode()
    assert [row["caries_marks"] for row in table("summary.csv")] == ["1", "", "0", ""]
    assert [(row["number"], row["label"], row["x0"]) for row in table("findings.csv")] == [
        ("1", "caries", "60.0"),
        ("2", "restoration", "280.0"),
    ]
    assert "2 analysed , of which 1 with" in words()
    assert words().count("Not analysed. Export it again.") == 2
    links = re.findall(r'href="([^"]*)"', source())
    assert len(links) == 9
    assert all((OUT / unquote(link)).is_file() for link in links)
    assert set(os.listdir(OUT)) == {".cariesight-results", "per-image", *FOLDER_WIDE}


def test_one_image_gets_its_full_self_contained_report():
    run(analysed(RESTORATION, replace(CARIES, tooth="46")))
    assert source() == source(own(".html"))
    expected = ["1 Tooth 46", "found 48%", "39 test", "not the probability", "2 Patient's left"]
    assert re.search(".*".join(expected), words())
    addresses = re.findall(r'(?:src|href)="([^"]*)"', source())
    assert [address[:16] for address in addresses] == ["data:image/jpeg;"] * 3
    assert base64.b64decode(addresses[0].split(",")[1]) == own(".jpg").read_bytes()
    assert "default-src 'none'" in source()


def test_the_chart_lists_and_table_use_the_notation():
    findings = replace(CARIES, tooth="17"), RESTORATION
    result = analysed(*findings, teeth=mouth(absent=["38"]), models=("finder@1", "counter@1"))
    run(result, cards=[card(), numberer()], notation="universal")
    expected = [
        "Teeth, in Universal notation",
        "#1: seen, nothing marked",
        "#2: suspected lesion",
        "#17: not seen",
        "Marks by tooth Tooth #2, upper right second molar caries 1",
        "Marks without a tooth number Patient's left",
        "right number to 48% of the 71 labelled teeth",
    ]
    assert re.search(".*".join(expected), words())
    assert not re.search("missing|healthy", words())
    assert [row["tooth"] for row in table("findings.csv")] == ["#2", ""]
    assert json.loads((OUT / "results.jsonl").read_bytes())["findings"][0]["tooth"] == "17"


@pytest.mark.parametrize(("models", "unseen"), [(("finder@1",), 0), (("counter@1",), 32)])
def test_there_is_a_chart_only_where_teeth_were_sought(models, unseen):
    run(analysed(teeth=(), models=models), cards=[card(), numberer()])
    assert words().count(": not seen") == unseen


def test_a_normal_tooth_is_outlined_but_is_no_mark():
    outline = (((60.0, 90.0), (80.0, 90.0), (70.0, 110.0)),)
    normal = replace(CARIES, label="normal", outline=outline)
    whole_teeth = card(classes=("caries", "normal")).model_copy(update={"boxes": "tooth"})
    run(analysed(normal), cards=[whole_teeth])
    assert "Nothing marked. That does not rule out caries" in words()
    assert "marks whole teeth" in words()
    assert not re.search("[Nn]ormal", words() + source(OUT / "summary.csv"))
    run(analysed(normal, replace(normal, label="caries")), cards=[whole_teeth])
    assert 'd="M20.6 20.6 79.4 20.6 50.0 79.4Z"' in source()


def test_a_record_of_the_first_release_is_still_listed():
    run(analysed(CARIES))
    record = json.loads(own(".json").read_bytes())
    del record["mirrored"], record["findings"][0]["outline"]
    own(".json").write_text(json.dumps(record))
    run(analysed(image="b.png"))
    assert [(row["image"], row["run"]) for row in table("findings.csv")] == [("a.png", "earlier")]


def test_dicom_objects_are_resumed_and_never_outlive_their_result():
    report = dicom_paths(Path("a.png"), OUT / "dicom")["report"]

    def write_dicom(path, result, image, folder):
        report.write_text(result.summary)
        return [report]

    run(analysed())
    assert finished(write_dicom=write_dicom) is None
    run(analysed(), write_dicom=write_dicom)
    assert finished(write_dicom=write_dicom) == finished() == analysed()
    assert not list(find_images([OUT]))
    own(".json").unlink()  # As a kill leaves it, since the record comes last.
    run(analysed(CARIES), settings="other")
    assert not report.exists()
    run(analysed(), write_dicom=write_dicom)
    report.unlink()
    assert finished(write_dicom=write_dicom) is None


def test_a_users_dicom_folder_is_not_taken_over():
    (OUT / "dicom").mkdir(parents=True)
    (OUT / "dicom" / "scan.dcm").touch()
    run(analysed())
    with pytest.raises(UsageError, match="dicom"):
        run(analysed(), write_dicom=lambda *arguments: [])


def test_a_close_up_shows_the_bare_lesion_even_in_a_corner():
    pixels = np.zeros((100, 200), np.uint8)
    pixels[90:, :10] = 255
    corner = replace(CARIES, box=(0.0, 180.0, 20.0, 200.0))
    run(analysed(corner), picture=Image(pixels, (400, 200)))
    encoded = re.findall(r'base64,([^"]*)"', source())[1]
    close_up = np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(encoded))))
    assert close_up[-9:, :9].min() > 230
    assert close_up[:6].max() < 25


def test_the_report_says_when_its_figures_do_not_apply():
    run(analysed(assumed=True), threshold=0.7, cards=[card(split="validation")])
    for phrase in ("does not rule out", "set to 0.7", "was assumed", "flatter"):
        assert phrase in words()


@pytest.mark.parametrize("status", ["rejected", "error"])
def test_an_image_that_is_no_longer_analysed_is_marked_so_everywhere(status):
    run(analysed(CARIES))
    run(not_analysed(status))
    assert "Not analysed. This report says nothing about caries." in words()
    assert "marked" not in words()
    red, green, _ = PIL.Image.open(own(".jpg")).getpixel((5, 5))
    assert red > 2 * green
    assert json.loads(own(".json").read_text())["findings"] is None


@pytest.mark.parametrize("size", [(1, 1), (2, 30_000), (30_000, 2)])
def test_any_shape_gets_a_readable_overlay(size):
    point = replace(CARIES, box=(1.0, 1.0, 1.0, 1.0))
    results = analysed(point, width=size[0], height=size[1]), not_analysed("rejected", "b.png")
    run(*results, picture=Image(np.zeros(size[::-1], np.uint8), size))
    for name in ("a.png", "b.png"):
        assert 600 < PIL.Image.open(own(".jpg", name)).width <= 1600


def test_hostile_names_stay_text():
    hostile = '=1+1"><script>{{ 7*7 }}\udcff'
    result = analysed(replace(CARIES, label=hostile, tooth=hostile), image=hostile)
    rejected = replace(not_analysed("rejected", "b.png"), reason=hostile)
    run(result, rejected, cards=[card(classes=(hostile[:-1],))])
    for page in OUT.rglob("*.html"):
        assert "<script" not in source(page)
        assert hostile[:-1] in words(page)
    for name in ("summary.csv", "findings.csv"):
        cells = [cell for row in table(name) for pair in row.items() for cell in pair]
        assert any(cell.startswith("'=1+1") for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)


def test_output_names_are_portable_and_distinct():
    names = ["x/a.png", "y/a.png", "x/A.png", "x/a.jpg", "x/a b.png", "x/a-b.png", "CON", "...png"]
    names += ["\udcfe.png", "\udcff.png", "𠀀" * 60 + "1.png", "𠀀" * 60 + "2.png"]
    outputs = {os.path.normcase(name): output_name(Path(name)) for name in names}.values()
    assert len({name.casefold() for name in outputs}) == len(outputs)
    assert all(re.fullmatch(r"[\w-]+", name) and len(name.encode()) < 200 for name in outputs)
    assert output_name(Path("Zoë 12.dcm")).startswith("Zoë-12-")


@pytest.mark.parametrize("result", [analysed(CARIES), not_analysed("rejected")])
def test_a_saved_image_is_finished_however_its_path_is_spelt(result):
    run(result)
    assert finished() == result
    absolute = os.path.abspath("a.png")
    assert finished(absolute) == replace(result, image=absolute)


@pytest.mark.parametrize(
    "change",
    [
        lambda: Path("a.png").write_bytes(b"other pixels"),
        lambda: os.utime("a.png", (1e9, 1e9)),
        lambda: Path("a.png").unlink(),
        lambda: own(".jpg").unlink(),
        lambda: own(".html").unlink(),
        lambda: own(".json").write_text('{"image": '),
        lambda: own(".json").write_text("[]"),
        lambda: run(not_analysed("error")),
    ],
)
def test_a_change_on_disk_undoes_finished(change):
    run(analysed())
    change()
    assert finished() is None


@pytest.mark.parametrize(
    "changes", [{"settings": "other"}, {"threshold": 0.5}, {"notation": "universal"}]
)
def test_other_settings_undo_finished(changes):
    run(analysed())
    assert finished(**changes) is None


def test_a_file_that_changes_during_its_analysis_is_not_finished():
    with opened() as folder:
        assert folder.finished(Path("a.png")) is None
        Path("a.png").write_bytes(b"the rest of the copy")
        folder.save(Path("a.png"), analysed(), IMAGE)
    assert finished() is None


def test_an_interrupted_run_keeps_the_old_lists_and_no_stale_record(monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    run(analysed(), analysed(image="b.png"))
    before = [(OUT / name).read_bytes() for name in FOLDER_WIDE]
    monkeypatch.setattr(image_report, "write_page", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(analysed(CARIES), settings="other")
    assert [(OUT / name).read_bytes() for name in FOLDER_WIDE] == before
    assert finished() is None
    assert finished("b.png") is not None


def test_earlier_images_are_listed_after_this_runs():
    run(analysed(CARIES), analysed(image="b.png"), not_analysed("error", "mistyped.png"))
    run(analysed(image="c.png"), analysed(CARIES, image="b.png"))
    assert [(row["image"], row["caries_marks"], row["run"]) for row in table("summary.csv")] == [
        ("c.png", "0", "latest"),
        ("b.png", "1", "latest"),
        ("a.png", "1", "earlier"),
    ]
    assert re.search("Results for 2 images.*b.png.*From earlier runs.*a.png", words())


def test_a_class_that_the_model_did_not_seek_is_blank():
    run(analysed(replace(CARIES, label="enamel")), cards=[card(classes=("enamel",))])
    run(analysed(image="b.png"))
    assert table("summary.csv")[0]["enamel_marks"] == ""
    assert table("summary.csv")[1]["caries_marks"] == ""


@pytest.mark.parametrize("used_before", [False, True])
@pytest.mark.parametrize("name", FOLDER_WIDE)
def test_a_users_file_is_never_overwritten(name, used_before):
    OUT.mkdir()
    if used_before:
        run(analysed())
    (OUT / name).write_text("my notes")
    with pytest.raises(UsageError, match=name):
        run(analysed())
    assert (OUT / name).read_text() == "my notes"


def test_another_file_of_the_same_size_and_date_is_not_finished():
    for name in ("a.png", "b.png"):
        os.utime(name, (1e9, 1e9))
    run(analysed())
    Path("b.png").replace("a.png")
    assert finished() is None


def test_results_beside_the_inputs_neither_hide_them_nor_join_them():
    Path("clinic").mkdir()
    Path("a.png").rename("clinic/a.png")
    run(analysed(image="clinic/a.png"), out=Path("clinic"))
    assert {path.name for path in find_images([Path()])} == {"a.png", "b.png", "c.png", "d.png"}


def test_threads_save_at_once():
    results = {Path(f"{name}.png"): analysed(CARIES, image=f"{name}.png") for name in "abcd"}
    with opened() as folder, ThreadPoolExecutor(4) as pool:
        list(pool.map(folder.save, results, results.values(), [IMAGE] * 4))
    assert [finished(path) for path in results] == list(results.values())
    assert len({own(".jpg", path).read_bytes() for path in results}) == 1


def test_memory_does_not_grow_with_the_folder():
    def peak(count):
        tracemalloc.start()
        with opened() as folder:
            for number in range(count):
                folder.add(Path(f"{number % 2}.png"), analysed(image="x" * 1000))
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(2)
    # Keeping the names alone would take 1 MB more.
    assert peak(1400) - peak(400) < 500_000


def test_the_scratch_of_a_killed_run_is_cleared_without_harm_to_a_live_one():
    (OUT / ".listing-draft-killed").mkdir(parents=True)
    with opened() as live:
        live.save(Path("a.png"), analysed(), IMAGE)
        run(analysed(image="b.png"))
        live.add(Path("a.png"), analysed())
    assert [row["image"] for row in table("summary.csv")] == ["a.png", "b.png"]
    assert not list(OUT.glob(".listing*"))

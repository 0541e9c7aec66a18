import pydicom
import pytest

from cariesight.core.errors import InputError, UsageError
from cariesight.datasets.patients import with_patients
from cariesight.labels.pseudonyms import KEY_VARIABLE, pseudonym
from tests.labels.making import label_set, write


def patients(names, source, **fields):
    labels = with_patients(label_set(dict.fromkeys(names, ()), **fields), str(source))
    return [case.patient for case in labels.cases]


def test_pseudonyms_are_stable_and_a_key_changes_them(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    plain = pseudonym("7")
    assert plain == pseudonym(" 007 ") == pseudonym("7.0") == pseudonym(plain) != pseudonym("70")
    assert plain == "p-306e9426d794f2f6"  # Files written earlier must go on matching.
    monkeypatch.setenv(KEY_VARIABLE, "a secret")
    assert pseudonym("7") != plain


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("{patient}_*", "../my_data/P17_left_2.png"),
        ("{patient}/*", "images/P17/left.png"),
        ("bw-{patient}", "BW-P17.png"),
        ("*-{patient}.png", "left-P17.png"),
        (r"(P\d+)", "P1/left-P17.png"),
        (r"^(left|right)_(?P<patient>[^_]+)", "images/left_P17.png"),
    ],
)
def test_patterns(pattern, name):
    assert patients([name], pattern) == [pseudonym("P17")]


def test_a_folder_does_not_pass_as_an_id():
    with pytest.raises(InputError, match="no patient"):
        patients(["2021/left.png"], r"(\d+)")


def test_a_table_from_a_spreadsheet(tmp_path):
    text = (
        "\ufeffExport\r\nPatient ID;File name\r\nOla;C:\\x\\a.png\r\n;\r\nKari;b\r\nOla;c.png\r\n"
    )
    found = patients(["images/a.png", "b.jpg", "c.png"], write(tmp_path / "p.csv", text))
    assert found == list(map(pseudonym, ["Ola", "Kari", "Ola"]))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("b.png,Ola", "no patient for a.png"),
        ("a.png,Ola\na.png,Kari", "line 3: a.png already has another patient"),
        ("1/a.png,Ola\n2/a.png,Kari", "ambiguous"),
        ("a.png,1.23457E+11", "scientific"),
    ],
)
def test_a_bad_table_is_refused_without_naming_a_patient(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        patients(["a.png"], write(tmp_path / "p.csv", f"image,patient\n{rows}"))
    assert "Ola" not in str(refusal.value)


def test_dicom(tmp_path):
    data = pydicom.Dataset()
    data.PatientID, data.SOPInstanceUID = "4711", pydicom.uid.generate_uid()
    data.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    data.save_as(tmp_path / "a.dcm", implicit_vr=True, enforce_file_format=True)
    assert patients(["a.dcm"], "dicom", path=tmp_path / "a.dcm") == [pseudonym("4711")]
    with pytest.raises(InputError, match="--images"):
        patients(["a.dcm"], "dicom")


@pytest.mark.parametrize("source", ["patient", "(", r"\d+"])
def test_no_source(source):
    with pytest.raises(UsageError, match="none of these"):
        patients(["a.png"], source)

import pytest

from cariesight.core.errors import InputError
from cariesight.labels.reading import read_labels
from tests.labels.making import contents, picture, said, write

HEADER = "image,class,x0,y0,x1,y1\n"


def read(folder, text):
    return read_labels(write(folder / "l.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a.png,caries,1020.5,10,1060,50\nb.png\n",
        "\ufeffStudy 3;;\r\n\r\nImage;Class;X0;Y0;X1;Y1\r\n"
        "a.png;caries;1020,5;10;1060;50\r\n;;;;;\r\nb.png;;;;;\r\n",
        "sep=;\nimage;class;x0;y0;x1;y1\na.png;caries;1.020,5;10;1.060;50\nb.png;none;;;;\n",
        HEADER + 'a.png,caries,"1,020.5",10,"1,060",50\rb.png,healthy,NA,NA,NA,NA\r',
        "File name\tLabel\tx1\ty1\tx2\ty2\na.png\t caries \t1020.5\t10\t1060\t50\nb.png\n",
        '"filename", "class", "x (px)", "y (px)", "width", "height"\n'
        '"a.png", "caries", 1020.5, 10, 39.5, 40\nb.png',
        "image,label,cx,cy,w,h\na.png,caries,1040.25,30,39.5,40\nb.png\n",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,2000,100,caries,1020.5,10,1060,50\nb.png\n",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,39.5,40,caries,1020.5,10,1060,50\nb.png\n",
    ],
)
def test_as_spreadsheets_save_it(tmp_path, text):
    labels = read(tmp_path, text)
    assert contents(labels) == {"a.png": [("caries", 1020.5, 10, 1060, 50)], "b.png": []}
    assert labels.notes == ()


def test_shares_of_the_image(tmp_path):
    picture(tmp_path / "a.png")
    labels = read(tmp_path, HEADER + "a.png,caries,0.1,0.1,0.3,0.5")
    assert contents(labels) == {"a.png": [("caries", 20, 10, 60, 50)]}


def test_a_reader_without_a_row_did_not_look(tmp_path):
    text = (
        "image,reader,status,class,x0,y0,x1,y1\na,ann,,caries,1,2,3,4\na,bo\nb,bo,rejected\nb,cy\n"
    )
    first, second = read(tmp_path, text).cases
    assert {who: len(found) for who, found in first.readings.items()} == {"ann": 1, "bo": 0}
    assert (list(second.readings), second.rejected_by) == (["cy"], {"bo"})


def test_a_reader_spelled_two_ways_is_one(tmp_path):
    assert read(tmp_path, "reader," + HEADER + "Åse,a\nA\u030aSE,b\n2,a\n2.0,b").readers == [
        "2",
        "Åse",
    ]


def test_totals_and_footnotes_are_no_images(tmp_path):
    labels = read(tmp_path, HEADER + "a.png,caries,1,2,3,4\nTotal,,1,2,3,4\n* checked twice\n")
    assert (list(contents(labels)), len(labels.notes)) == (["a.png"], 2)


def test_notes_give_the_line(tmp_path):
    labels = read(tmp_path, "Title\n" + HEADER + "\na.png,caries,5,5,5,9\nb.png,caries,,,,\n")
    assert "l.csv, line 4: left out a box with zero area" in said(labels)
    assert "l.csv, line 5: left out a row of the class caries that has no box" in said(labels)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + 'a.png,caries,"1,020",10,"1,060",50', "line 2: 1,020 is ambiguous"),
        (HEADER + 'a.png,caries,20.5,"10,5",60,50', "line 2: 10,5 has another decimal mark"),
        (HEADER + "a.png,caries,20,5,10,60,50", "line 2 has more cells"),
        (HEADER + "a.png,caries,20,10,60", "line 2: the box has 3"),
        (HEADER + "a.png,caries,20,10,60,5-Jan", "line 2: '5-Jan' is not a number"),
        (
            "reader," + HEADER + "ann,a.png\nbo,a.png\n,b.png,healthy",
            "line 4: the row has no reader",
        ),
        (HEADER + ",caries,20,10,60,50", "line 2: the image has no name"),
        (HEADER + 'a.png,"caries,20,10,60,50\nb.png', "bad CSV"),
        ((HEADER + "é.png").encode("cp1252"), "line 2: the encoding is not UTF-8"),
        (HEADER.encode("utf-16"), "not UTF-8"),
        ("a.png,caries,20,10,60,50", "no header row"),
        ("image,class\na.png,caries", "lacks a box"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_refusals_name_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("Image,Reader\n", ""),
        ("", "Exported by Ann, 3 May\n"),
        ("", "3,,,,,,Ann,Not read\n"),
        ("", "2,healthy,0,0,0,0,Ann,\n"),
    ],
)
def test_what_surrounds_the_boxes_adds_no_class_and_no_healthy_image(tmp_path, above, below):
    rows = "Image,Diagnosis,x0,y0,x1,y1,Dentist,Status\n1,crown,1,2,30,40,Ann,\n2,,,,,,Ann,done\n"
    labels = read_labels(write(tmp_path / "l.csv", above + rows + below))
    read = {case.name: case.readings["Ann"].names for case in labels.cases if case.readings}
    assert (labels.classes, read) == (("crown",), {"1": ["crown"], "2": []})


def test_an_unknown_status_does_not_pass_for_healthy(tmp_path):
    with pytest.raises(InputError, match=r"line 2.*'later'"):
        read_labels(write(tmp_path / "l.csv", "image,x0,y0,x1,y1,status\na.png,,,,,later\n"))

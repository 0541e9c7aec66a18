import pytest

from cariesight.reports.spreadsheet import write_csv


def test_cells_reach_excel_as_they_were_meant(tmp_path):
    write_csv(tmp_path / "t.csv", ["=a", "b"], [["é,\udcff", None], ["@x", -0.5]])
    expected = "\ufeff'=a,b\r\n\"é,\\udcff\",\r\n'@x,-0.5\r\n"
    assert (tmp_path / "t.csv").read_bytes() == expected.encode()


def test_a_failure_leaves_the_old_table(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_csv(path, ["a"], ([1 / n] for n in (1, 0)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]

import csv

from cariesight.core.estimate import Estimate
from cariesight.reports.figures import new_figure, save_figure
from cariesight.reports.tables import Table, write_table

TABLE = Table(
    "100% of it",
    ["Name", "Images", "F1"],
    [["=a_b & \\input{x}", 7, Estimate(-0.12345, -0.5, -0.00001)], ["[b]", 0, Estimate(None)]],
    notes=["The unit is the image."],
    bold=frozenset({(0, 2)}),
)


def test_text_rounds_and_marks_what_is_undefined():
    assert [row[1:] for row in TABLE.text_rows()] == [["7", "-0.123 [-0.500, 0.000]"], ["0", "n/a"]]


def test_the_csv_has_unrounded_numbers_and_no_formula(tmp_path):
    write_table(TABLE, tmp_path / "v1.2")
    with (tmp_path / "v1.2.csv").open(encoding="utf-8-sig", newline="") as file:
        header, first, second = csv.reader(file)
    assert header == ["Name", "Images", "F1", "F1 low", "F1 high", "Notes"]
    assert first[1:] == ["7", "-0.12345", "-0.5", "-1e-05", "The unit is the image."]
    assert not first[0].startswith("=")
    assert second == ["[b]", "0", "", "", "", ""]


def test_names_stay_text_in_latex():
    latex = TABLE.latex()
    assert r"=a\_b \& \textbackslash{}input\{x\} & 7 & \textbf{-0.123" in latex
    assert r"{}[b] & 0 & n/a \\" in latex
    assert r"\caption{100\% of it. The unit is the image.}" in latex


def test_names_stay_text_in_plots(tmp_path):
    figure = new_figure()
    figure.axes[0].set_title(r"$\no_formula{$ 龋齿")
    figure.axes[0].set_yticks([0, 1], [r"$\first{$", r"$\second{$"])
    save_figure(figure, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")

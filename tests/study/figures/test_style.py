import json
import shutil
import subprocess

import pytest
from matplotlib.text import Text

from fairtrim.display.palette import GREY, colours
from fairtrim.study.figures.marks import marks
from fairtrim.study.figures.style import NamedFigure, legend, panels, save_all, short, spanning


def test_names_are_drawn_as_they_are(tmp_path):
    names = ["_first", r"$\nosuchcommand$", "=a<b>"]
    figure, _ = panels(names[1], 1, 1)
    legend(figure, colours(names))
    save_all([NamedFigure("kind", figure)], tmp_path)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == names
    assert not any(text.get_parse_math() for text in figure.findobj(Text))


def test_names_that_share_a_file_name_keep_a_figure_each(tmp_path):
    save_all([NamedFigure("kind", panels(n, 1, 1)[0], n) for n in ("a$1", "A 1")], tmp_path)
    index = json.loads((tmp_path / "index.json").read_text())
    assert {stem: entry["dataset"] for stem, entry in index.items()} == {
        "kind-a_1": "a$1",
        "kind-a_1-2": "A 1",
    }
    for stem in index:
        assert (tmp_path / f"{stem}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"{stem}.pdf").read_bytes().startswith(b"%PDF")


def test_the_reference_is_grey_and_takes_no_colour_from_the_others():
    assert colours(["a", "random", "b"], "random") == colours(["a", "b"]) | {"random": GREY}


@pytest.mark.parametrize("width", [9, 10])
def test_a_long_name_keeps_both_ends(width):
    cut = short("greedy_reduced_error_2", width)
    assert len(cut) <= width and cut.startswith("gree") and cut.endswith("r_2")


def test_no_two_methods_look_alike_in_grey():
    looks = {(mark["marker"], mark["ls"]) for mark in marks(map(str, range(40))).values()}
    assert len(looks) == 40


def poppler(tool, *arguments):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not on PATH")
    return subprocess.run([tool, *arguments], capture_output=True, text=True, check=True).stdout


def labelled(text, folder, **options):
    figure, (panel,) = panels("The title", 1, 1)
    panel.set_yticks([0], [text])
    save_all([NamedFigure("kind", figure)], folder, **options)
    return json.loads((folder / "index.json").read_text())["kind"]


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_and_japanese_names_are_drawn_in_an_embedded_font(tmp_path):
    if not poppler("fc-list", ":charset=5973 304a"):
        pytest.skip("no font for Chinese and Japanese is installed")
    assert labelled("女性おんな", tmp_path)["note"] is None
    assert "女性おんな" in poppler("pdftotext", tmp_path / "kind.pdf", "-")
    fonts = poppler("pdffonts", tmp_path / "kind.pdf").splitlines()[2:]
    assert len(fonts) > 1 and all(font.split()[-5] == "yes" for font in fonts)
    assert not any("Type 3" in font or "LastResort" in font for font in fonts)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_without_such_a_font_the_user_is_told_which_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("fairtrim.display.fonts._installed", dict)
    note = labelled("男", tmp_path)["note"]
    assert "男" in note and "fonts-wqy-microhei" in note and note in capsys.readouterr().err


def test_a_figure_for_a_paper_is_a_column_wide_and_leaves_its_title_to_the_caption(tmp_path):
    with spanning("one-column"):
        assert labelled("a name", tmp_path, for_paper=True)["title"] == "The title"
    assert " 234 x " in poppler("pdfinfo", tmp_path / "kind.pdf")
    text = poppler("pdftotext", tmp_path / "kind.pdf", "-")
    assert "a name" in text and "title" not in text

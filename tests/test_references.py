"""A chart's true colours, as makers publish them and as users type them."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.charts import center, chart_scene, corners, wet
from uie_unfold import Correction, UserError, calibrate
from uie_unfold.calibration.colorchecker import COLOR_CHECKER, OLD_COLOR_CHECKER
from uie_unfold.calibration.reference import read_reference
from uie_unfold.color.lab import delta_e
from uie_unfold.color.spaces import srgb_to_linear

LINEAR = srgb_to_linear(COLOR_CHECKER)
POINTS = [center(index) for index in (0, 5, 23, 18)]
# X-Rite's values since November 2014, column by column and with decimal commas, as it lists them.
X_RITE = """
    A1 37,54 14,37 14,92|A2 62,73 35,83 56,5|A3 28,37 15,42 -49,8|A4 95,19 -1,03 2,93
    B1 64,66 19,27 17,5|B2 39,43 10,75 -45,17|B3 54,38 -39,72 32,27|B4 81,29 -0,57 0,44
    C1 49,32 -3,82 -22,54|C2 50,57 48,64 16,67|C3 42,43 51,05 28,62|C4 66,89 -0,75 -0,06
    D1 43,46 -12,74 22,72|D2 30,1 22,54 -20,87|D3 81,8 2,67 80,41|D4 50,76 -0,13 0,14
    E1 54,94 9,61 -24,79|E2 71,77 -24,13 58,19|E3 50,63 51,28 -14,12|E4 35,63 -0,46 -0,48
    F1 70,48 -32,26 -0,37|F2 71,51 18,24 67,37|F3 49,57 -29,71 -28,32|F4 20,64 0,07 -0,46
"""
PATCHES = [line.split() for line in X_RITE.strip().replace("|", "\n").splitlines()]


def cgats(patches=PATCHES, fields="SAMPLE_NAME\tLab_L\tLab_a\tLab_b", above=""):
    head = f'LGOROWLENGTH 12\n{above}\n4/28/2015  # Time\n"A quote that is left open\n'
    head += f"BEGIN_DATA_FORMAT\n{fields}\nEND_DATA_FORMAT\nNUMBER_OF_SETS 24\nBEGIN_DATA\n"
    return head + "".join("\t".join(patch) + "\r\n" for patch in patches) + "END_DATA\n"


def csv(header, values, cell="{:.5f}"):
    return "\n".join([header, *(",".join(map(cell.format, row)) for row in values)])


def slipped(values, value):
    values = values.copy()
    values[18, 0] = value
    return values


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "own.txt").write_text(text, encoding="utf-8")
        return read_reference(tmp_path / "own.txt")

    return read


@pytest.mark.parametrize(
    "text",
    [
        csv("R,G,B", COLOR_CHECKER),
        csv("R,G,B", 255 * COLOR_CHECKER),
        csv("R (%),G (%),B (%)", 100 * COLOR_CHECKER),
        csv("R%,G%,B%", 100 * COLOR_CHECKER),
        csv("Red [0-100],Green,Blue", 100 * COLOR_CHECKER),
        csv("R,G,B", COLOR_CHECKER, "{:.2%}"),
        csv("R (16-bit),G (16-bit),B (16-bit)", 65535 * COLOR_CHECKER),
        csv("R (0–1),G (0–1),B (0–1)", COLOR_CHECKER),
        csv("R (non-linear),G (non-linear),B (non-linear)", COLOR_CHECKER),
        csv("R (linear),G (linear),B (linear)", LINEAR),
        csv("lin_r,lin_g,lin_b", 255 * LINEAR),
        csv('"Linear sRGB R, %","Linear sRGB G, %","Linear sRGB B, %"', 100 * LINEAR),
        cgats(),
        cgats(PATCHES[::-1]).lower(),
        cgats([[f"{'_ABCD'[int(n[1])]}0{'_ABCDEF'.index(n[0])}", *lab] for n, *lab in PATCHES]),
        cgats([[*p, "9", "9", "9"] for p in PATCHES], "ID LAB_L LAB_A LAB_B\nRGB_R RGB_G RGB_B"),
        "\n".join(["Patch;L* (D50);a*;b*", *map(";".join, PATCHES)]),
    ],
    ids=range(17),
)
def test_every_spelling_of_the_values_gives_todays_chart(read, text):
    assert abs(read(text) - COLOR_CHECKER).max() < 1e-3


@pytest.mark.parametrize(("value", "wanted"), [(1.002, 1), (-0.02, 0)])
def test_one_value_just_out_of_range_does_not_change_the_scale(read, value, wanted):
    found = read(csv("R,G,B", slipped(COLOR_CHECKER, value)))
    assert abs(found - slipped(COLOR_CHECKER, wanted)).max() < 1e-3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (csv("R,G,B", slipped(COLOR_CHECKER, 243)), "line 20 has 243.*outside 0 to 1"),
        (csv("R,G,B", slipped(COLOR_CHECKER, np.nan)), "line 20"),
        (csv("R,G,B", 100 * COLOR_CHECKER), "scale is unclear"),
        (csv("R,G,B", 4095 * COLOR_CHECKER), "scale is unclear"),
        (csv("R,G,B", LINEAR), "linear"),
        (csv("R (%),G (%),B (%)", COLOR_CHECKER), "too dark"),
        (csv("R (0-255),G,B", 100 * COLOR_CHECKER), "too dark"),
        (csv("R (%),G (0-255),B", 100 * COLOR_CHECKER), "different scales"),
        (csv("R (Adobe RGB),G (Adobe RGB),B (Adobe RGB)", COLOR_CHECKER), "Adobe RGB"),
        (csv("R (0-1023),G,B", 1023 * COLOR_CHECKER), "1023"),
        (csv("L,a,b", COLOR_CHECKER), "too dark"),
        (csv("L (D65),a,b", 100 * COLOR_CHECKER), "D65"),
        (cgats(above='ILLUMINANT "D65"'), "D65"),
        (cgats(PATCHES[:20]), "20 patches, but"),
        (cgats()[:-40], "no END_DATA"),
        ("1,2,3\n" * 24, "headed"),
        ("R,G,B\n1,5,2,5,3,5", "line 2"),
    ],
    ids=range(17),
)
def test_values_that_are_unclear_or_wrong_are_refused_with_the_cause(read, text, cause):
    with pytest.raises(UserError, match=f"own.txt: .*{cause}"):
        read(text)


def test_either_edition_can_be_chosen_and_todays_is_the_default(uie):
    assert delta_e(COLOR_CHECKER, OLD_COLOR_CHECKER).mean() == pytest.approx(1.6, abs=0.1)
    for colors, options in ((COLOR_CHECKER, []), (OLD_COLOR_CHECKER, ["--reference=Before-2014"])):
        Image.fromarray(wet(chart_scene(colors))).save("a.bmp")
        command = "calibrate", "a.bmp", "-o", "a.json", "--overwrite", "--json", *options
        assert uie(*command, "--corners", *corners()).json["delta_e"]["after"] < 0.6
    found = calibrate("a.bmp", reference="before-2014", corners=POINTS)
    assert found.correction == Correction.load("a.json")
    assert calibrate("a.bmp", corners=POINTS).scores()["after"] > 0.9
    assert "since-2014 and" in uie("calibrate", "a.bmp", "--reference", "new", status=1).err


def test_unnamed_values_may_go_column_by_column(uie):
    Image.fromarray(wet(chart_scene())).save("a.bmp")
    by_column = COLOR_CHECKER.reshape(4, 6, 3).swapaxes(0, 1).reshape(-1, 3)
    Path("own.csv").write_text(csv("R,G,B", by_column))
    assert calibrate("a.bmp", reference="own.csv", corners=POINTS).scores()["after"] < 0.6

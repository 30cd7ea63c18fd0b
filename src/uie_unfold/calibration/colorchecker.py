"""The ColorChecker Classic's colours, row by row. X-Rite changed its pigments in November 2014."""

import numpy as np

from uie_unfold.color.lab import from_d50_lab

# L*a*b* (D50) from X-Rite's ColorChecker24_After_Nov2014.txt, as colour-science reproduces it.
_SINCE_2014 = """
    37.54  14.37  14.92    64.66  19.27  17.50    49.32  -3.82 -22.54
    43.46 -12.74  22.72    54.94   9.61 -24.79    70.48 -32.26  -0.37

    62.73  35.83  56.50    39.43  10.75 -45.17    50.57  48.64  16.67
    30.10  22.54 -20.87    71.77 -24.13  58.19    71.51  18.24  67.37

    28.37  15.42 -49.80    54.38 -39.72  32.27    42.43  51.05  28.62
    81.80   2.67  80.41    50.63  51.28 -14.12    49.57 -29.71 -28.32

    95.19  -1.03   2.93    81.29  -0.57   0.44    66.89  -0.75  -0.06
    50.76  -0.13   0.14    35.63  -0.46  -0.48    20.64   0.07  -0.46
"""
# X-Rite's published sRGB values for the earlier charts.
_BEFORE_2014 = """
    735244 c29682 627a9d 576c43 8580b1 67bdaa
    d67e2c 505ba6 c15a63 5e3c6c 9dbc40 e0a32e
    383d96 469449 af363c e7c71f bb5695 0885a1
    f3f3f2 c8c8c8 a0a0a0 7a7a79 555555 343434
"""

# (24, 3) sRGB in [0, 1].
COLOR_CHECKER = from_d50_lab(np.array(_SINCE_2014.split(), float).reshape(-1, 3))
OLD_COLOR_CHECKER = np.frombuffer(bytes.fromhex(_BEFORE_2014), np.uint8).reshape(-1, 3) / 255
EDITIONS = {"since-2014": COLOR_CHECKER, "before-2014": OLD_COLOR_CHECKER}

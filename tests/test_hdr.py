"""HLG and PQ, against the signal levels that BT.2100 and BT.2408 give for known light."""

import numpy as np
import pytest

import uie_unfold
from tests.support import dive_picture
from uie_unfold import Correction
from uie_unfold.color.spaces import coded_space, hlg_to_linear, pq_to_linear

PQ, HLG = coded_space(9, 16), coded_space(9, 18)
# cd/m² → signal. HLG's are for a display of 1,000 cd/m².
PQ_LEVELS = {1: 0.1499, 100: 0.5081, 203: 0.5807, 500: 0.6766, 1000: 0.7518, 2000: 0.8274}
PQ_LEVELS |= {4000: 0.9026, 5000: 0.9265, 10000: 1.0}
HLG_LEVELS = {26.2: 0.38, 50.7: 0.5, 203: 0.75, 1000: 1.0}


def greys(signals):
    return np.array(signals, "f")[None, :, None].repeat(3, 2)


@pytest.mark.parametrize(
    ("curve", "levels"), [(pq_to_linear, PQ_LEVELS), (hlg_to_linear, HLG_LEVELS)]
)
def test_the_curves_give_the_standards_light(curve, levels):
    assert 203 * curve(np.array([*levels.values()])) == pytest.approx([*levels], rel=0.005)


def test_a_stop_down_halves_pq_light_at_every_level():
    before, after = (
        [PQ_LEVELS[nits // part] for nits in (1000, 2000, 4000, 10000)] for part in (1, 2)
    )
    result = Correction.identity().adjusted(exposure=-1).apply(greys(before), space=PQ)
    assert result[0, :, 1] == pytest.approx(after, abs=0.002)


@pytest.mark.parametrize("space", [PQ, HLG], ids=["PQ", "HLG"])
@pytest.mark.parametrize("exposure", [-3, -1, 0.01, 1])
@pytest.mark.parametrize("estimated", [False, True])
def test_highlights_keep_their_order_and_gradation(space, exposure, estimated):
    base = uie_unfold.estimate(dive_picture()).averaged() if estimated else Correction.identity()
    signals = np.linspace(0.7, 1, 31)
    result = base.adjusted(exposure=exposure, denoise=0).apply(greys(signals), space=space)[0, :, 1]
    assert np.diff(result).min() > 0.002  # of the input's 0.01

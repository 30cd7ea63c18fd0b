"""Full-reference metrics. Pictures are 8-bit RGB arrays of one size."""

import numpy as np
from skimage.color import deltaE_ciede2000, rgb2lab
from skimage.metrics import structural_similarity

IDENTICAL_PSNR = 100.0  # in place of infinity, which no mean and no JSON can hold


def psnr(result: np.ndarray, target: np.ndarray) -> float:
    """10·log₁₀(255² / MSE), over R, G and B together."""
    error = np.mean((result.astype(float) - target) ** 2)
    return min(float(10 * np.log10(255**2 / error)), IDENTICAL_PSNR) if error else IDENTICAL_PSNR


def ssim(result: np.ndarray, target: np.ndarray) -> float:
    """Per channel, with Gaussian weights of σ 1.5 and population covariance."""
    return float(
        structural_similarity(
            result,
            target,
            channel_axis=2,
            data_range=255,
            gaussian_weights=True,
            sigma=1.5,
            use_sample_covariance=False,
        )
    )


def delta_e(result: np.ndarray, target: np.ndarray) -> float:
    """The mean CIEDE2000 difference."""
    return float(deltaE_ciede2000(rgb2lab(target), rgb2lab(result)).mean())

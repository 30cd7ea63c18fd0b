import onnxruntime
import pytest

from tests.support import save_dive


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("device", ["cuda", "directml"])
def test_a_device_that_is_listed_but_does_not_start_is_refused(uie, monkeypatch, tmp_path, device):
    """As onnxruntime-gpu lists CUDA where its libraries are missing, and then uses the CPU."""
    if onnxruntime.get_device() != "CPU":
        pytest.skip("this ONNX Runtime has a real device")
    listed = ["CUDAExecutionProvider", "DmlExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    refused = uie("enhance", save_dive(tmp_path / "a.jpg"), "--device", device, status=1)
    assert f"could not start its {device} device" in refused.err
    assert not (tmp_path / "a_enhanced.jpg").exists()

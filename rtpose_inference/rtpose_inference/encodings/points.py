"""The encoding for networks that read the strongest points of recent frames."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float, Float32
from torch import Tensor

from rtpose_core.frames.frames import KEPT_POINTS, POINT_COLUMNS
from rtpose_inference.encodings.encoding import ONNX_SOURCE, Encoding, onnx_lag_rule
from rtpose_inference.encodings.history import History
from rtpose_inference.pose_network import NetworkInput, PoseNetwork


class PointEncoding(Encoding):
    """Gives a table of points for each lag. A missing frame is replaced by the next newer one."""

    suits_bfloat16 = False
    onnx_description = (
        f"`points`, float32 (1, lag, 256, 5): the `points` of {ONNX_SOURCE}. Columns: {', '.join(POINT_COLUMNS)}; "
        f"strongest first, then rows of zeros. {onnx_lag_rule('lags_s')} "
        "For one that is missing, repeat the next newer."
    )

    def batch(
        self, histories: Sequence[History], device: torch.device | str = "cpu"
    ) -> Float32[Tensor, "batch lag 256 5"]:
        samples = []
        for history in histories:
            lags = np.arange(len(history.has_frame))
            same_or_next_newer = np.maximum.accumulate(np.where(history.has_frame, lags, 0))
            samples.append(history.points[same_or_next_newer])
        return with_all_rows(stacked_points(samples, device))

    def to_onnx(self, source: NetworkInput, network: PoseNetwork) -> dict[str, Tensor]:  # noqa: ARG002
        assert isinstance(source, Tensor)
        return {"points": source}


def stacked_points(
    samples: Sequence[Float[np.ndarray, "lag row 5"]], device: torch.device | str
) -> Float32[Tensor, "batch lag row 5"]:
    return torch.from_numpy(np.stack(samples)).to(device, torch.float32)


def with_all_rows(points: Float32[Tensor, "batch lag row 5"]) -> Float32[Tensor, "batch lag 256 5"]:
    """Training leaves out the rows that no frame fills. This puts them back, as zeros."""
    return torch.nn.functional.pad(points, (0, 0, 0, KEPT_POINTS - points.shape[2]))

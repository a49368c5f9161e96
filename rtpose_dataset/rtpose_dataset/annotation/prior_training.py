"""Trains the pose prior: `python -m rtpose_dataset.annotation.prior_training OUT.safetensors MOTION...`.

The shipped prior, weights/prior.safetensors, had 12,000 steps on the simulator's actions and on the CMU clips that
docs/models.md lists. CMU's subject 2 was held out.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float, Float64
from safetensors.torch import save
from torch import Tensor

from rtpose_core.errors import InputError, exit_on_input_error
from rtpose_core.files.outputs import atomic_output, check_file_output
from rtpose_core.people.skeleton import MIRRORED, Joint
from rtpose_core.progress import with_progress
from rtpose_dataset.annotation.lifting.prior import POSE_SPREAD_M, Denoiser
from rtpose_driver.simulator.acting.actions import acted, improvised
from rtpose_driver.simulator.options import BASIC_ACTIONS
from rtpose_driver.simulator.people.motion_files import read_motions
from rtpose_driver.simulator.people.variation import varied

# The training poses come from short excerpts of motion.
EXCERPTS = 3000
EXCERPT_S = 6.0
SAMPLE_STRIDE = 10
RECORDED_SHARE = 0.5
IMPROVISED_SHARE = 0.15
"""The rest are the simulator's basic actions."""

STEPS = 12_000
BATCH = 256
LEARNING_RATE = 2e-3
NOISE_RANGE_M = (0.015, 0.4)


def training_poses(motion_files: Sequence[Path], excerpts: int) -> Float64[np.ndarray, "pose 15 3"]:
    """Centred poses of recorded motion on bodies of many sizes, and of simulated motion for what that lacks."""
    rng = np.random.default_rng(0)
    clips = [clip for path in motion_files for clip in read_motions(path)]
    lengths = np.array([len(clip.samples) for clip in clips])
    parts = []
    for draw in with_progress(rng.random(excerpts), "Motion", unit="excerpt"):
        if draw < RECORDED_SHARE:
            motion = clips[rng.choice(len(clips), p=lengths / lengths.sum())]
        elif draw > 1 - IMPROVISED_SHARE:
            motion = improvised(rng)
        else:
            motion = acted(BASIC_ACTIONS[rng.integers(len(BASIC_ACTIONS))], rng, 1)
        parts.append(varied(rng, motion, EXCERPT_S).samples[::SAMPLE_STRIDE])
    poses = np.concatenate(parts)
    return poses - poses.mean(axis=1, keepdims=True)


def _turned(poses: Float[Tensor, "pose 15 3"], angles_rad: Float[Tensor, " pose"]) -> Float[Tensor, "pose 15 3"]:
    """Each pose, rotated about the vertical axis."""
    rotations = torch.polar(torch.ones(()), angles_rad)
    horizontal = torch.view_as_complex(poses[..., :2].contiguous()) * rotations[:, None]
    return torch.cat([torch.view_as_real(horizontal), poses[..., 2:]], dim=-1)


def trained(samples: Float64[np.ndarray, "pose 15 3"], steps: int) -> Denoiser:
    """A denoiser for these poses and their mirror images, at every heading and every level of noise."""
    torch.manual_seed(0)
    mirrored = samples[:, MIRRORED] * [1, -1, 1]
    poses = torch.from_numpy(np.concatenate([samples, mirrored])).float()
    network = Denoiser()
    leftward = poses[:, Joint.LEFT_HIP] - poses[:, Joint.RIGHT_HIP]
    facing_forward = _turned(poses, torch.atan2(leftward[:, 0], leftward[:, 1]))
    network.standing[:] = facing_forward.median(dim=0).values

    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, steps, pct_start=0.1)
    for _ in with_progress(range(steps), "Training", unit="step"):
        batch = poses[torch.randint(len(poses), (BATCH,))]
        clean = _turned(batch, 2 * torch.pi * torch.rand(BATCH))
        noise_m = torch.empty(BATCH, 1).uniform_(*np.log(NOISE_RANGE_M)).exp()
        noisy = clean + noise_m[..., None] * torch.randn_like(clean)
        errors_m = (network(noisy - noisy.mean(dim=1, keepdim=True), noise_m) - clean).flatten(1)
        # These weights give each level of noise a loss of about the same size.
        weights = noise_m**-2 + POSE_SPREAD_M**-2
        loss = (errors_m**2 * weights).mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return network


def main(arguments: Sequence[str]) -> None:
    if len(arguments) < 2:
        raise InputError("name the file to write, and then at least one BVH file or joint array")
    out, *motion_files = map(Path, arguments)
    check_file_output(out, force=False)
    network = trained(training_poses(motion_files, EXCERPTS), STEPS)
    with atomic_output(out) as scratch:
        scratch.write_bytes(save(network.state_dict(), {"version": "1"}))


if __name__ == "__main__":
    with exit_on_input_error():
        main(sys.argv[1:])

"""Trains the pose prior: `python -m rtpose_dataset.annotation.prior_training OUT.safetensors MOTION...`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float, Float64
from safetensors.torch import save
from torch import Tensor

from rtpose_core.errors import InputError, exit_on_input_error
from rtpose_core.files.outputs import check_file_output, whole
from rtpose_core.people.skeleton import MIRRORED, Joint
from rtpose_core.progress import tracked
from rtpose_dataset.annotation.lifting.prior import POSE_SPREAD_M, Denoiser
from rtpose_driver.simulator.actions import acted, improvised
from rtpose_driver.simulator.motion import read_motions
from rtpose_driver.simulator.options import Action
from rtpose_driver.simulator.variation import varied

STEPS, BATCH, LEARNING_RATE = 12_000, 256, 2e-3
STRETCHES, STRETCH_S, EVERY = 3000, 6.0, 10
RECORDED_SHARE, IMPROVISED_SHARE = 0.5, 0.15
NOISE_M = (0.015, 0.4)


def training_poses(motions: Sequence[Path], stretches: int) -> Float64[np.ndarray, "pose 15 3"]:
    """Recorded motion on bodies of many sizes, and the built-in actions for what the recordings lack."""
    rng, clips = np.random.default_rng(0), [clip for path in motions for clip in read_motions(path)]
    lengths, poses = np.array([len(clip.samples) for clip in clips]), []
    for kind in tracked(rng.random(stretches), "Motion", unit="stretch"):
        if kind < RECORDED_SHARE:
            motion = clips[rng.choice(len(clips), p=lengths / lengths.sum())]
        else:
            motion = (
                improvised(rng)
                if kind > 1 - IMPROVISED_SHARE
                else acted(list(Action)[rng.integers(len(Action))], rng, 1)
            )
        poses.append(varied(rng, motion, STRETCH_S).samples[::EVERY])
    everything = np.concatenate(poses)
    return everything - everything.mean(axis=1, keepdims=True)


def _turned(poses: Float[Tensor, "pose 15 3"], angles: Float[Tensor, " pose"]) -> Float[Tensor, "pose 15 3"]:
    floor = torch.view_as_complex(poses[..., :2].contiguous()) * torch.polar(torch.ones(()), angles)[:, None]
    return torch.cat([torch.view_as_real(floor), poses[..., 2:]], dim=-1)


def trained(samples: Float64[np.ndarray, "pose 15 3"], steps: int) -> Denoiser:
    torch.manual_seed(0)
    poses = torch.from_numpy(np.concatenate([samples, samples[:, MIRRORED] * [1, -1, 1]])).float()
    left, network = poses[:, Joint.LEFT_HIP] - poses[:, Joint.RIGHT_HIP], Denoiser()
    network.standing[:] = _turned(poses, torch.atan2(left[:, 0], left[:, 1])).median(dim=0).values
    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, steps, pct_start=0.1)
    for _ in tracked(range(steps), "Training", unit="step"):
        clean = _turned(poses[torch.randint(len(poses), (BATCH,))], 2 * torch.pi * torch.rand(BATCH))
        noise_m = torch.empty(BATCH, 1).uniform_(*np.log(NOISE_M)).exp()
        noisy = clean + noise_m[..., None] * torch.randn_like(clean)
        errors = (network(noisy - noisy.mean(dim=1, keepdim=True), noise_m) - clean).flatten(1)
        (errors**2 * (noise_m**-2 + POSE_SPREAD_M**-2)).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return network


if __name__ == "__main__":
    with exit_on_input_error():
        if len(sys.argv) < 3:
            raise InputError("name the file to write, and then at least one BVH file or joint array")
        out, *sources = map(Path, sys.argv[1:])
        check_file_output(out, force=False)
        weights = trained(training_poses(sources, STRETCHES), STEPS).state_dict()
        with whole(out) as scratch:
            scratch.write_bytes(save(weights, {"version": "1"}))

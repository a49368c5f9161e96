from copy import deepcopy

import numpy as np
import pytest
import torch

from rtpose_core.frames.frames import KEPT_POINTS, Entries
from rtpose_inference.encodings.history import History
from rtpose_inference.layers.blocks import conv
from rtpose_inference.models.presets import SIZES, preset, preset_names
from rtpose_inference.pose_network import Truth, nearest_people
from rtpose_inference.training.augment import augmented
from rtpose_inference.training.samples import Sample
from support.histories import network_input
from support.people import person

ROOM = {
    "z": {"start_m": -1.05, "step_m": 0.3, "count": 8},
    "y": {"start_m": -1.1, "step_m": 0.2, "count": 12},
    "x": {"start_m": 2.0, "step_m": 0.2, "count": 18},
}
NARROW = {
    "mm-pose": {"side": 4, "convolutions": [8], "dense": [32], "convolution_dropout": 0, "dense_dropout": 0},
    "mmmesh": {"lags_s": [0, 0.1], "points": 16, "lstm_layers": 1},
    "rf-pose3d": {"width": 8, "feature_blocks": 1, "proposal_blocks": 1, "voxel_head": {"width": 16, "blocks": 1}},
    "joint-heatmaps": {"branches": [8], "neck": 8, "centre_head": 8, "voxel_head": {"width": 16, "blocks": 1}},
}
CHANNELS = 9
EVERY = [(size, name) for size in SIZES for name in preset_names(size)]


def small(size, name):
    network = NARROW.get(name, {"branches": [8, 16], "neck": 8})
    return preset(name, size).changed({"grid": ROOM, "network": network})


def echoes(config, joints):
    """A history with one echo at each joint. It is that of a sequence's first frame, which has no past."""
    tensor_lags = len(config.network.tensor_lags_s)
    point_lags = len(config.network.point_lags_s)
    points = np.zeros((point_lags, KEPT_POINTS, 5), np.float16)
    points[:1, : len(joints)] = np.column_stack([joints, np.tile([0.5, 20], (len(joints), 1))])
    shape = (CHANNELS, *config.grid.shape)
    cells = np.rint((joints - config.grid.origin_m) / config.grid.step_m)
    where = np.ravel_multi_index((np.arange(len(joints)) % CHANNELS, *cells.astype(int).T[::-1]), shape, mode="clip")
    entries = Entries(where.astype(np.int32), np.full(len(where), 3, np.float16))
    tensors = [None] * tensor_lags
    if tensors:
        tensors[0] = entries if config.pillars else entries.filled(shape)
    return History(tensors, points, np.arange(point_lags) == 0)


def batch(config, poses):
    histories = [echoes(config, np.reshape(pose, (-1, 3))) for pose in poses]
    joints = torch.tensor(np.array([pose for pose in poses if len(pose)]).reshape(-1, 15, 3)).float()
    truth = Truth(
        joints,
        sample=torch.arange(len(joints)),
        lag=torch.zeros(len(joints), dtype=torch.int64),
        complete=torch.ones(len(poses), dtype=torch.bool),
        jitter=torch.zeros(len(joints), 0, 3),
    )
    return network_input(config, histories, CHANNELS), truth


@pytest.mark.parametrize(("size", "name"), EVERY)
def test_empty_frames_with_no_past_reach_every_weight_and_harm_none(size, name):
    """DDP waits for a gradient of every weight from every process."""
    config = small(size, name)
    network = config.build(CHANNELS)
    sum(network.losses(*batch(config, [[], []]), config.schedule)).backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
    assert all(value.isfinite().all() for value in network.state_dict().values())
    scores, joints = network.eval().detect(batch(config, [[]])[0], 4, None)
    assert joints.shape == (len(scores), 15, 3)
    assert joints.isfinite().all()
    assert scores.tolist() == [0] or config.reads_tensors


@pytest.mark.parametrize(
    ("size", "name"), [("realtime", name) for name in NARROW] + [("paper", "rf-pose3d"), ("paper", "joint-heatmaps")]
)
def test_a_baseline_learns_two_people_more_finely_than_its_cells(size, name):
    torch.manual_seed(0)
    config = small(size, name)
    poses = [person(3.03, 0.27).joints, person(4.41, -0.33).joints * [1, 1, 0.8]]
    network = config.build(CHANNELS)
    source, truth = batch(config, poses)
    optimizer = torch.optim.Adam(network.parameters(), 0.02)
    cycle = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=80)
    for _ in range(80):
        optimizer.zero_grad()
        sum(network.losses(source, truth, config.schedule)).backward()
        optimizer.step()
        cycle.step()
    for pose in poses:
        scores, joints = network.eval().detect(batch(config, [pose])[0], 4, 0.3)
        assert len(scores) == 1
        assert np.linalg.norm(joints[0].detach().numpy() - pose, axis=1).mean() < 0.05


@pytest.mark.parametrize("size", ["realtime", "paper"])
@pytest.mark.parametrize("name", ["rf-pose3d", "batch-norm", "joint-heatmaps"])
def test_bfloat16_and_the_accelerated_layers_change_little(size, name):
    torch.manual_seed(0)
    config = small(size, name)
    network = config.build(CHANNELS).channels_last()
    source, truth = batch(config, [person(3, 0).joints])
    wanted = network.losses(source, truth, config.schedule)
    with torch.autocast("cpu"):
        found = network.losses(source, truth, config.schedule)
    sum(found).backward()
    torch.testing.assert_close(found, wanted, rtol=0.05, atol=0)
    with torch.inference_mode():
        best = network.eval().detect(source, 1, None)[0]
        if not config.build_encoding(CHANNELS).is_large:
            return
        for bfloat16 in (False, True):
            fast = deepcopy(network)
            fast.accelerate(bfloat16=bfloat16)
            with torch.autocast("cpu", enabled=bfloat16):
                scores, joints = fast.detect(source, 1, None)
            assert (scores.item(), joints.dtype) == (pytest.approx(best.item(), rel=0.1), torch.float32)


IN_BFLOAT16 = [(size, name) for size, name in EVERY if preset(name, size).build_encoding(CHANNELS).suits_bfloat16]


@pytest.mark.parametrize(("size", "name"), IN_BFLOAT16)
def test_bfloat16_gives_the_gradients_of_float32(size, name):
    """Layer by layer, since over a whole network rounding flips ReLUs. The paper's branches are 8, 4 and 2 deep."""
    torch.manual_seed(0)
    config = small(size, name)
    if config.network.kind == "hrradarpose":
        config = config.changed({"network": {"branches": [16, 16, 16]}})
    network = config.build(CHANNELS).channels_last()
    passes = {}

    def watch(layer, inputs, output):
        features = inputs[0].detach().float().clone()
        output.register_hook(lambda gradient: passes.update({layer: (features, gradient.float())}))

    kinds = (torch.nn.Conv2d, torch.nn.Conv3d, torch.nn.Linear)
    hooks = [layer.register_forward_hook(watch) for layer in network.modules() if isinstance(layer, kinds)]
    with torch.autocast("cpu"):
        losses = network.losses(*batch(config, [person(3, 0).joints, person(4.4, -0.3).joints]), config.schedule)
    sum(losses).backward()
    for hook in hooks:
        hook.remove()
    assert len(passes) > 5
    for layer, (features, gradient) in passes.items():
        (wanted,) = torch.autograd.grad(layer(features), layer.weight, gradient)
        assert (layer.weight.grad - wanted).norm() <= 0.05 * wanted.norm(), layer


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("space", [(1, 8, 20), (2, 8, 20), (3, 8, 20), (4, 16, 40), (5, 8, 20), (8, 2, 9), (8, 9, 2)])
def test_a_convolution_learns_alike_in_bfloat16_at_any_depth(space, stride):
    torch.manual_seed(0)
    layer = conv(3, 64, 64, 3, stride, bias=False).to(memory_format=torch.channels_last_3d)
    features = torch.randn(1, 64, *space).to(memory_format=torch.channels_last_3d)
    (wanted,) = torch.autograd.grad(layer(features).square().sum(), layer.weight)
    with torch.autocast("cpu"):
        output = layer(features)
    (found,) = torch.autograd.grad(output.float().square().sum(), layer.weight)
    assert (found - wanted).norm() < 0.02 * wanted.norm()


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("blind", [False, True])
def test_only_no_doppler_is_blind_to_speed(size, blind):
    torch.manual_seed(0)
    config = small(size, "no-doppler" if blind else size)
    network = config.build(CHANNELS).eval()
    joints = person(3, 0).joints
    one, other = (network(batch(config, [pose])[0])[0] for pose in (joints, joints[::-1].copy()))
    assert torch.allclose(one, other, atol=1e-5) == blind


@pytest.mark.parametrize("size", SIZES)
def test_an_ablation_changes_one_setting(size):
    changed = {
        name: [key for key, value in preset(name, size).network if value != getattr(SIZES[size].network, key)]
        for name in ("no-doppler", "batch-norm", "joint-heatmaps")
    }
    heads = ["voxel_head", "memory"] if size == "memory" else ["voxel_head"]
    assert changed == {"no-doppler": ["doppler"], "batch-norm": ["norm"], "joint-heatmaps": heads}
    assert {preset(name, size).schedule for name in changed} == {SIZES[size].schedule}
    layers = {type(layer).__name__ for layer in small(size, "batch-norm").build(CHANNELS).modules()}
    assert {name[:9] for name in layers if "Norm" in name} == {"BatchNorm"}


def test_mm_pose_starts_at_the_mean_pose_of_its_training_labels():
    config = small("memory", "mm-pose")
    poses = np.array([person(2.5).joints, person(3.5).joints])
    network = config.network.adapted(poses).build(config.grid, CHANNELS).eval()
    torch.nn.init.zeros_(network.output.weight)
    torch.nn.init.zeros_(network.output.bias)
    _, joints = network.detect(batch(config, poses[:1])[0], 1, None)
    np.testing.assert_allclose(joints[0].detach(), person(3.0).joints, atol=1e-3)


def test_a_model_of_one_person_learns_the_nearest_of_each_frame():
    joints = torch.tensor(np.array([person(x).joints for x in (5, 3, 4, 6)])).float()
    truth = Truth(joints, torch.tensor([0, 0, 0, 2]), torch.tensor([0, 0, 1, 0]), torch.ones(3), torch.zeros(4, 0, 3))
    wanted, known = nearest_people(truth, lags=2)
    assert known.tolist() == [[True, True], [False, False], [True, False]]
    assert wanted[known][:, 0, 0].tolist() == [3, 4, 6]


@pytest.mark.parametrize("seed", range(4))
def test_augmentation_moves_points_with_their_joints(seed):
    config = preset("mm-pose")
    joints = person(5.0, 1.5).joints
    sample = Sample(echoes(config, joints), joints[None], lags=np.zeros(1, int), complete=True)
    moved = augmented(sample, config, np.random.default_rng(seed))
    distances = np.linalg.norm(moved.history.points[0][:15, None, :3] - moved.joints[0], axis=-1)
    assert distances.min(axis=0).max() < 0.01
    assert not moved.history.points[0][15:].any()


@pytest.mark.parametrize("command", [("train", "sim", "--out", "run"), ("benchmark", "sim", "--out", "tables")])
def test_an_unknown_preset_is_refused_with_the_names(rtpose, command):
    message = rtpose.refuses(*command, "--preset", "mmpose")
    assert "realtime, paper, mm-pose, mmmesh, rf-pose3d, no-doppler, batch-norm, joint-heatmaps" in message
    assert "cannot go with" in rtpose.refuses(*command, "--preset", "paper", "--size", "realtime")

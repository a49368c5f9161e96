import math

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from rtpose_core.frames.frames import Entries
from rtpose_core.people.skeleton import Person
from rtpose_inference.encodings.history import MISSING, past_frames
from rtpose_inference.layers.blocks import Neck, ResidualBlock
from rtpose_inference.layers.peaks import peaks
from rtpose_inference.layers.small_group_norm import SmallGroupNorm
from rtpose_inference.layers.windows import LazyMap, cells_of
from rtpose_inference.models.presets import SIZES
from rtpose_inference.networks.hrradarpose.centre_head import focal_loss
from rtpose_inference.runtime.detections import distinct_people
from rtpose_inference.training.muon import orthogonalised
from support.histories import network_input, tensor_history
from support.people import person


def test_the_paper_preset_has_the_papers_size():
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        network = SIZES["paper"].build(32)
        logits, (features,) = network(torch.empty(1, 32, 16, 64, 160))
        offsets = network.offset_head(features)
    assert (logits.shape, offsets.shape) == ((1, 16, 64, 160), (1, 45, 16, 64, 160))
    assert sum(parameter.numel() for parameter in network.parameters()) == 2_216_942
    assert round(counter.get_total_flops() / 1e9, 1) == 185.2


@torch.inference_mode()
def test_offsets_at_peaks_equal_the_dense_head_even_at_the_edges():
    torch.manual_seed(0)
    network = SIZES["paper"].build(32)
    _, maps = network(torch.rand(2, 32, 8, 8, 16))
    sites = torch.tensor([[0, 0, 0, 0], [1, 7, 7, 15], [1, 4, 1, 9]])
    dense = network.offset_head(maps[0]).movedim(1, -1)[*sites.T]
    torch.testing.assert_close(network.offset_head.offsets(maps, sites).flatten(1), dense)

    repeated = sites[[1, 0, 1, 2]]
    joints_m = network.offset_head.joints(maps, repeated, network.lattice)
    losses = network.offset_head.joint_losses(maps, repeated, network.lattice, targets_m=joints_m)
    assert losses.max() < 1e-4


def every_cell(features):
    batch, _, *space = features.shape
    return cells_of(features, torch.arange(batch * math.prod(space)))


@pytest.mark.parametrize("shape", [(10, 9, 17), (1, 3, 43)])
@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-4), (True, 0.05)])
@torch.inference_mode()
def test_the_accelerated_network_gives_the_same_outputs(bfloat16, tolerance, shape):
    torch.manual_seed(0)
    network = SIZES["paper"].build(32)
    tensor = torch.rand(1, 32, *shape)
    wanted_logits, (wanted_map,) = network(tensor)
    network.accelerate(bfloat16=bfloat16)
    tensor = tensor.contiguous(memory_format=torch.channels_last_3d)
    with torch.autocast("cpu", enabled=bfloat16):
        logits, (found_map,) = network(tensor)
        _, nobody = network.detect(tensor, 4, threshold=1.0)
    torch.testing.assert_close(logits, wanted_logits, rtol=0, atol=tolerance)
    bound = tolerance * wanted_map.max()
    torch.testing.assert_close(every_cell(found_map), every_cell(wanted_map), rtol=tolerance, atol=bound)
    assert nobody.shape == (0, 15, 3)


def test_skipping_empty_pillars_in_training_changes_no_output_or_gradient():
    torch.manual_seed(0)
    config = SIZES["realtime"].changed({"grid": {"z": {"count": 4}, "y": {"count": 24}, "x": {"count": 36}}})
    where = np.random.default_rng(0).choice(3 * 4 * 24 * 36, 60, replace=False).astype(np.int32)
    frames = [Entries(where, np.ones(60, np.float16)), Entries.none(), Entries(where[:9], np.full(9, 5, np.float16))]
    source = network_input(config, [tensor_history([entries]) for entries in frames], 3)
    network = config.build(3)

    def outputs_and_gradients():
        logits, (_, pillar_map) = network(source)
        cells = every_cell(pillar_map)
        weights = [*network.pillars.parameters(), *network.stem.parameters()]
        return logits, cells, torch.autograd.grad(logits.square().mean() + cells.square().mean(), weights)

    assert isinstance(network(source)[1][1], LazyMap)
    lazy = outputs_and_gradients()
    network.eval()
    torch.testing.assert_close(lazy, outputs_and_gradients(), rtol=1e-3, atol=1e-4)


def test_sparse_input_is_the_dense_tensor_cut_into_pillars():
    rng = np.random.default_rng(0)
    dense = rng.random((2, 3, 4, 6, 9)).astype(np.float16)  # lag, Doppler, z, y, x
    dense[rng.random(dense.shape) >= 0.2] = 0
    frames = [Entries(np.flatnonzero(lag).astype(np.int32), lag[lag != 0]) for lag in dense]
    grid = {axis: {"count": count} for axis, count in zip("zyx", dense.shape[2:], strict=True)}
    entries = network_input(SIZES["realtime"].changed({"grid": grid}), [tensor_history(frames)], 3)
    rebuilt = np.zeros((6, 2 * 3 * 4 * 9))
    rebuilt[np.repeat(np.arange(6), entries.starts.diff()), entries.place] = entries.value
    np.testing.assert_array_equal(
        rebuilt, dense.reshape(2, 3, 4, 2, 3, 3, 3).transpose(3, 5, 0, 1, 2, 4, 6).reshape(6, -1)
    )


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("shape", [(64, 200), (200, 64)])
def test_muon_keeps_directions_and_evens_out_their_sizes(shape, bfloat16, monkeypatch):
    monkeypatch.setattr("rtpose_inference.training.muon.has_bfloat16", lambda _device: bfloat16)
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    evened = left.T @ orthogonalised(left * torch.logspace(0, -2, 64) @ right).float() @ right.T
    torch.testing.assert_close(evened, torch.eye(64), atol=0.35, rtol=0)


def test_the_past_is_chosen_by_time_and_forgotten_when_time_goes_back():
    assert past_frames(np.array([0, 1, 3, 4]) * 10**8, [0, 0.1, 0.2, 0.3]).tolist() == [3, 2, MISSING, 1]
    assert past_frames(np.array([3, 4, 9, 5]) * 10**8, [0, 0.1, 0.2]).tolist() == [3, MISSING, MISSING]


def test_decoding_gives_any_number_of_people():
    logits = torch.full((1, 4, 8, 8), -5.0)
    assert peaks(logits, 5)[0].max() < 0.01
    logits[0, 1, 2, 3] = 3
    logits[0, 1, 2, 4] = 2.5  # beside a higher one, so it is no peak
    logits[0, 3, 7, 0] = 1
    logits[0, 0, 6, 6] = -2
    scores, sites = peaks(logits, 3)
    assert sites[:, 1:].tolist() == [[1, 2, 3], [3, 7, 0], [0, 6, 6]]
    assert scores.tolist() == pytest.approx([0.9526, 0.7311, 0.1192], abs=1e-4)
    joints = np.array([person(y=y).joints for y in (0, 0.3, 0.6)])
    found = [Person(0, score, pose) for score, pose in zip([0.9, 0.8, 0.7], joints, strict=True)]
    assert [one.score for one in distinct_people(found, 0.4)] == [0.9, 0.7]


@pytest.mark.parametrize(("target", "loss"), [(1.0, 0.25), (0.0, 0.25), (0.5, 0.25 / 16), (-1.0, 0)])
def test_the_focal_loss_of_a_coin_toss(target, loss):
    assert focal_loss(torch.zeros(1, 1), torch.full((1, 1), target)).item() == pytest.approx(loss * math.log(2))


@pytest.mark.parametrize("shape", [(3, 16, 5, 7), (2, 24, 3, 4, 5)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.02)])
def test_the_small_group_norm_has_torchs_result_and_gradients(shape, dtype, tolerance):
    torch.manual_seed(0)
    features = (3 * torch.randn(shape) + 2).to(dtype).requires_grad_()
    weight, bias = torch.randn(2, shape[1], requires_grad=True)
    gradient = torch.randn(shape).to(dtype)
    found = SmallGroupNorm.apply(features, weight, bias, 8, 1e-5)
    wanted = torch.nn.functional.group_norm(features.float(), 8, weight, bias).to(dtype)
    torch.testing.assert_close(
        (found, torch.autograd.grad(found, (features, weight, bias), gradient)),
        (wanted, torch.autograd.grad(wanted, (features, weight, bias), gradient)),
        rtol=tolerance,
        atol=tolerance,
    )


@pytest.mark.parametrize("dims", [2, 3])
def test_the_neck_gives_the_same_map_in_training(dims):
    torch.manual_seed(0)
    neck = Neck(dims, 7, 5)
    branches = [torch.randn(2, 3, *(9, 6, 4)[:dims]), torch.randn(2, 4, *(5, 3, 1)[:dims])]
    in_training = neck(branches)
    with torch.no_grad():
        torch.testing.assert_close(in_training, neck.eval()(branches))


def test_a_block_learns_straight_from_a_small_channels_last_input():
    block = ResidualBlock(3, "group", 8).to(memory_format=torch.channels_last_3d)
    block(torch.randn(1, 8, 4, 8, 8).to(memory_format=torch.channels_last_3d)).sum().backward()
    assert all(weight.grad.isfinite().all() for weight in block.parameters())

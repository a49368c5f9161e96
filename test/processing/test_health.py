"""Bad ADC is repaired, or it gives no skeletons and its cause is named. Sound ADC is left alone."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

import rtpose as api
from rtpose_core.compute.parallel import map_ahead
from rtpose_core.frames.data_health import Fault
from rtpose_core.frames.grid import REALTIME, Axis, Grid
from rtpose_core.rig.radar import Calibration
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_processing.health.screening import Screener
from rtpose_processing.processor import Processor
from support.captures import reflector_capture
from support.faulty_bags import write_faulty_bag
from support.radar_faults import clipped, clipping_gain, with_bursts, with_dead

V1 = Path(__file__).parents[1] / "formats" / "v1"


@pytest.fixture(scope="module")
def cascade():
    """The info and one frame of two people."""
    source = api.open_source("sim", seconds=0.1, people=2, seed=12)
    return source.info, source.adc(0)


@pytest.fixture(scope="module")
def single_chip():
    source = api.open_source("sim", rig="awr1843boost", seconds=0.1, seed=11)
    return source.info, source.adc(0)


def verdict(info, samples):
    return [(finding.fault, finding.repaired) for finding in Screener(info)(samples).health.findings]


def with_random_calibration(info, seed=0):
    shape = len(info.radar.antennas.tx), len(info.radar.antennas.rx)
    phases = np.random.default_rng(seed).uniform(-np.pi, np.pi, shape)
    calibration = Calibration(phase_rad=phases.tolist(), delay_s=np.zeros(shape).tolist())
    return info.model_copy(update={"calibration": calibration})


def error_counts(samples, truth):
    return np.sqrt(np.mean(np.square(samples - truth, dtype=np.float32)))


@pytest.mark.parametrize("rig", ["small", "awr1843boost", "awr1642boost", "iwr6843aop", V1 / "rig.yaml"])
def test_sound_scenes_with_nobody_to_four_people_are_left_as_they_are(rig, small_rig):
    for scene in SceneOptions(seconds=0.1, seed=3).training_scenes(5):
        source = SourceSpec(rig=str(small_rig if rig == "small" else rig), scene=scene).open()
        samples = source.adc(0).samples
        screened = Screener(source.info)(samples)
        assert screened.health.findings == ()
        assert np.shares_memory(screened.samples, samples)


def test_a_real_street_is_sound_and_a_random_calibration_of_it_is_not(data):
    source = api.open_source(data / "dca1000" / "street_DERIVED.bin", rig="awr1843boost")
    samples = source.adc(0).samples
    health = Screener(source.info)(samples).health
    assert health.findings == ()
    assert health.antenna_agreement > 0.8
    assert verdict(with_random_calibration(source.info), samples) == [(Fault.CALIBRATION, False)]
    assert verdict(source.info, with_dead(samples, receivers=[2])) == [(Fault.DEAD_CHANNELS, False)]


def test_a_real_cascade_is_trusted_only_with_its_own_calibration(rtpose, data):
    capture = reflector_capture(Path("capture"), data)

    def facts(*options):
        return json.loads(rtpose("info", capture, "--json", *options).out)

    own = facts("--calibration", data / "rtpose" / "calibrateResults_high.mat")
    assert (own["radar_faults"], own["radar_health"]["antenna_agreement"]) == ([], 1)
    (other,) = facts("--calibration", data / "cascade" / "calibrateResults_sen_calib.mat")["radar_faults"]
    assert (other["fault"], other["frames"], other["repaired"]) == ("calibration", 1, False)
    assert "there is no calibration" in rtpose("info", capture).out


@pytest.mark.parametrize("board", ["cascade", "single_chip"])
def test_another_boards_calibration_is_noticed(board, request):
    info, frame = request.getfixturevalue(board)
    assert verdict(with_random_calibration(info), frame.samples) == [(Fault.CALIBRATION, False)]


@pytest.mark.parametrize("rail", [32767, 2047])
def test_the_ghosts_that_clipping_makes_are_gone(cascade, rail):
    info, frame = cascade
    process = Processor(info, REALTIME)
    real = KDTree(process(frame).points.xyz_m)

    def ghosts(points):
        distances_m, _ = real.query(points.xyz_m[points.velocity_mps != 0])
        return np.count_nonzero(distances_m > 0.5)

    samples = clipped(frame.samples, share=0.02, rail=rail)
    repaired = process(replace(frame, samples=samples)).points
    assert [(found.fault, found.repaired) for found in repaired.health.findings] == [(Fault.CLIPPING, True)]
    assert ghosts(process.point_finder(samples)) > 100
    assert ghosts(repaired) < 10


@pytest.mark.parametrize("board", ["cascade", "single_chip"])
def test_bursts_are_taken_out_and_the_frame_is_not_written_to(board, request):
    info, frame = request.getfixturevalue(board)
    samples = with_bursts(frame.samples, share=0.2, length=20)
    kept = samples.copy()
    screened = Screener(info)(samples)
    assert [(found.fault, found.repaired) for found in screened.health.findings] == [(Fault.INTERFERENCE, True)]
    assert error_counts(screened.samples, frame.samples) < 0.02 * error_counts(samples, frame.samples)
    np.testing.assert_array_equal(samples, kept)


def test_too_much_clipping_or_interference_is_not_repaired(single_chip):
    info, frame = single_chip
    assert verdict(info, clipped(frame.samples, share=0.1)) == [(Fault.CLIPPING, False)]
    for share in (0.15, 0.7):
        assert verdict(info, with_bursts(frame.samples, share, length=256)) == [(Fault.INTERFERENCE, False)]
    assert verdict(info, np.zeros_like(frame.samples)) == [(Fault.DEAD_CHANNELS, False)]


@pytest.mark.parametrize(
    ("dead", "names", "repaired"),
    [
        ({"slots": [4]}, "TX8", True),
        ({"receivers": [6], "noise_counts": 0}, "RX7", True),
        ({"receivers": [6], "noise_counts": 5000}, "RX7", True),
        ({"slots": [9, 10, 11]}, "TX1, TX2 and TX3", False),
        ({"slots": [6, 7, 8], "receivers": [4, 5, 6, 7]}, "TX4, TX5, TX6, RX5, RX6, RX7 and RX8", False),
    ],
)
def test_dead_antennas_are_named_and_few_are_made_up_for(cascade, dead, names, repaired):
    info, frame = cascade
    (finding,) = Screener(info)(with_dead(frame.samples, **dead)).health.findings
    assert (finding.cause, finding.repaired) == (f"no echo comes from {names}", repaired)


def test_a_repaired_dense_tensor_keeps_its_strength(small_bag):
    source = api.open_source(small_bag)
    axis = Axis(start_m=-2, step_m=1, count=5)
    process = Processor(source.info, Grid(z=axis, y=axis, x=Axis(start_m=1, step_m=1, count=8)))
    frame = source.adc(0)
    samples = clipped(frame.samples, share=0.004)
    gain = clipping_gain(frame.samples, share=0.004)
    repaired = process(replace(frame, samples=samples)).tensor
    assert repaired.health.findings
    assert float(repaired.values.max()) == pytest.approx(gain * float(process(frame).tensor.values.max()), rel=0.03)


def test_threads_give_the_same_repairs(single_chip):
    info, frame = single_chip
    process = Processor(info, REALTIME)
    frames = [replace(frame, samples=with_bursts(frame.samples, 0.1, 20, seed=seed)) for seed in range(6)]
    for found, one in zip(map_ahead(lambda one: process(one).points, frames), frames, strict=True):
        np.testing.assert_array_equal(found.table, process(one).points.table)


def test_withheld_frames_are_counted_and_never_read_as_an_empty_room(rtpose):
    def fault(number, samples):
        if number == 1:
            return with_bursts(samples, 0.1, 20)
        return with_dead(samples, slots=[9, 10, 11]) if number == 2 else samples

    write_faulty_bag(api.open_source("sim", seconds=0.4, seed=11), Path("bag"), fault)
    said = rtpose("infer", "bag", "--model", "demo", "--out", "s.jsonl").err
    lines = [json.loads(line) for line in Path("s.jsonl").read_text().splitlines()]
    assert [(line["frame"], len(line["people"])) for line in lines] == [(0, 1), (1, 1), (3, 1)]
    assert "1 of 4 frames of bag were repaired: bursts of interference" in said
    assert said.count("TX1, TX2 and TX3") == said.count("1 of 4 frames of bag were withheld") == 1

    scores = json.loads(rtpose("evaluate", "bag", "--model", "demo", "--json").out)
    assert (scores["frames"], scores["withheld_frames"]) == (3, 1)
    assert "were withheld" in rtpose("convert", "bag", "dataset", "--grid", "realtime").err
    assert json.loads(rtpose("evaluate", "dataset", "--model", "demo", "--json").out)["withheld_frames"] == 1

    assert "TX1, TX2 and TX3" in rtpose("points", "bag", "--out", "p.csv").err
    source = api.open_source("bag")
    assert [tensor.health.trusted for tensor in api.tensors(source, "realtime")] == [True, True, False, True]
    with pytest.raises(api.WithheldError, match="TX1, TX2 and TX3"):
        api.tracker(source, "demo")(source.read(2))


@pytest.mark.parametrize("out", ["s.jsonl", "s.gif", "skeletons"])
def test_infer_fails_if_no_frame_can_be_trusted(rtpose, out):
    write_faulty_bag(api.open_source("sim", seconds=0.1), Path("bag"), lambda _, samples: np.zeros_like(samples))
    assert "no frame of bag can be trusted" in rtpose.refuses("infer", "bag", "--model", "demo", "--out", out)


def random_radar_info(info, rng):
    """A tiny radar with any counts, and with antennas that may lie on top of each other."""
    transmitters, receivers = rng.integers(1, 7, 2).tolist()
    chirp = {
        "loops": int(rng.integers(4, 12)),
        "samples": int(rng.integers(16, 70)),
        "tx_order": tuple(range(1, transmitters + 1)),
        "sample_rate_hz": float(rng.choice([1e5, 5e6])),
    }
    antennas = {"tx": rng.integers(0, 3, (transmitters, 2)).tolist(), "rx": rng.integers(0, 3, (receivers, 2)).tolist()}
    radar = info.radar
    parts = {"chirp": radar.chirp.model_copy(update=chirp), "antennas": radar.antennas.model_copy(update=antennas)}
    return info.model_copy(update={"radar": radar.model_copy(update=parts), "calibration": None})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_any_radar_and_any_samples_get_a_verdict(single_chip, seed):
    rng = np.random.default_rng(seed)
    info = random_radar_info(single_chip[0], rng)
    _, transmitters, receivers, _ = info.radar.frame_shape
    shape = (*info.radar.frame_shape, 2)
    sizes = rng.choice([0, 1, 100, 30_000], (1, transmitters, receivers, 1, 1))
    still = rng.standard_normal(shape[1:]) * sizes
    spikes = 40_000 * rng.choice([-1, 0, 1], shape, p=[0.002, 0.996, 0.002])
    for signal in (still, still + spikes, still + rng.standard_normal(shape) * sizes, spikes, -32768):
        samples = np.broadcast_to(signal, shape).clip(-32768, 32767).astype(np.int16)
        screened = Screener(info)(samples)
        info.radar.check_frame(screened.samples)
        assert "nan" not in str(screened.health)

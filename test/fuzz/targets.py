"""Every parser, with the files that it is fuzzed from."""

import shutil
from collections.abc import Callable
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch

from fuzz.damage import damaged
from rtpose.graph.parameter_file import file_parameters
from rtpose_core import topics
from rtpose_core.bags.reader import Bag
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.frames.grid import ROOM, load_grid
from rtpose_core.graph.parameters import GraphParameters
from rtpose_core.labels.label_file import label_line, read_label_file
from rtpose_core.messages.tensors import read_tensor
from rtpose_core.messages.typestore import deserialized
from rtpose_core.rig.lens import Lens, read_ros_lens
from rtpose_core.rig.radar import RadarInfo
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_dataset.annotation.detection.keypoint_file import read_keypoints
from rtpose_dataset.annotation.detection.keypoints import our_joints
from rtpose_dataset.store.dataset import read_dataset, read_manifest
from rtpose_driver.metadata import bag_metadata
from rtpose_driver.readers.pcd import read_pcd
from rtpose_driver.recording.to_bag import write_bag
from rtpose_driver.sensors.streams import bag_streams
from rtpose_driver.sensors.surroundings import Surroundings
from rtpose_driver.simulator.people.motion_files import read_motions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.summary import summary
from rtpose_driver.ti.cascade.calibration import read_calibration
from rtpose_driver.ti.dca1000.assembler import HEADER_BYTES, PAYLOAD_BYTES, Assembled, Assembler, BurstCheck
from rtpose_driver.ti.profiles.point_profile import read_point_profile
from rtpose_inference.models.presets import preset
from rtpose_inference.runtime.pipeline import Pipeline
from rtpose_inference.training.optimizers import Optimizers
from rtpose_inference.training.run_folder import RunFolder
from rtpose_processing.processor import Processor

EXAMPLES = Path(__file__).parents[1] / "formats"
LENS = Lens(width_px=20, height_px=16, focal_px=(12, 12), centre_px=(9.5, 7.5))
GRIDS = [load_grid(str(path)) for path in sorted(EXAMPLES.glob("v1/*_grid.yaml"))]
SERIAL_PROFILE = EXAMPLES / "inputs" / "serial" / "demo.cfg"
MAX_FUZZED_FRAMES = 1000
RADAR = load_rig(EXAMPLES / "v1" / "rig.yaml").radar


class Target(NamedTuple):
    """A parser and its examples."""

    examples: str
    """A pattern under test/formats, for files or folders."""
    read: Callable[[Path], object]
    """Reads all of an example, uses it as the commands do, and returns what it holds."""
    quick_seeds: int
    """How many damaged files the tests try."""
    parts: str = "**/*"
    """In a folder, the files to damage."""


def _rig(path: Path) -> object:
    rig = load_rig(path)
    rig_text(path, rig.model_copy(update={"clock": None}))
    return rig, rig.transforms(), [camera.project(np.ones(3)) for camera in rig.cameras.by_side().values()]


def _processed(path: Path) -> object:
    """The compiled kernels check no bounds, so they too must meet every radar that a file can describe."""
    rig = load_rig(path)
    info = RadarInfo(radar=rig.radar, calibration=rig.calibration, simulated=False)
    frame = AdcFrame(Header(0), 0, np.random.default_rng(0).integers(-99, 99, (*rig.radar.frame_shape, 2), np.int16))
    return [Processor(info, grid, "cpu")(frame).tensor for grid in GRIDS]


def _labels(path: Path) -> object:
    target = SourceSpec(location=str(EXAMPLES / "v1" / "bag")).open().label_target()
    return [label_line(number, 0, labels) for number, labels in sorted(read_label_file(path, 4, target).items())]


def _keypoints(path: Path) -> object:
    return {frame: list(map(our_joints, people)) for frame, people in read_keypoints(path, 4, LENS).items()}


def _motions(path: Path) -> object:
    return [motion.joints(np.arange(3) / 10) for motion in read_motions.__wrapped__(path)]


def _source(path: Path, rig: str | None = None, calibration: str | None = None) -> object:
    return _described(SourceSpec(location=str(path), rig=rig, calibration=calibration))


def _described(spec: SourceSpec) -> object:
    """As `info`, `import` and `review` read it."""
    facts = summary(spec)
    source = spec.open()
    with TemporaryDirectory() as folder:
        write_bag(source, Path(folder) / "copy")
    frames = [source.frame(number) for number in range(len(source))]
    surroundings = Surroundings(source.transforms, source.radar_frame)
    seen = []
    for frame in frames:
        for name, sensor in surroundings.at(frame.radar.header.stamp_ns, frame.readings).items():
            data = sensor.points() if name == "lidar" else sensor.pixels()
            seen.append((data, sensor.pose, sensor.lens))
    described = facts | {"source": None, "notes": None}, source.info, source.metadata
    return described, [(frame.radar, frame.labels) for frame in frames], seen


def _download(root: Path) -> object:
    return _source(root / "sequences" / "1", calibration="none")


def _sensors(path: Path) -> object:
    seen = []
    for name, stream in bag_streams(Bag(path), None).items():
        for index in range(len(stream)):
            data = stream.points(index) if name == "lidar" else stream.pixels(index)
            seen.append((data, stream.lens))
    return seen


def _tensor(path: Path) -> object:
    return read_tensor(deserialized(path.read_bytes(), topics.TENSOR))


def _sparse_tensor(path: Path) -> object:
    return read_tensor(deserialized(path.read_bytes(), topics.SPARSE_TENSOR)).values


def _point_source(path: Path, profile: Path | None = None) -> object:
    """As `info`, `import` and `tensor` read it."""
    spec = SourceSpec.of(path, None, None, profile=profile)
    source = spec.model_copy(update={"height_m": 1.0}).open()
    if len(source) > MAX_FUZZED_FRAMES:  # a large frame number in a CSV file stands for that many empty frames
        return len(source)
    tensors = Processor(source.info, ROOM, "cpu").tensors(source.read, source.complete_numbers)
    return _described(spec), [tensor.points for tensor in tensors], source.fingerprint


def _packets(path: Path) -> object:
    """The file holds only their headers. A sequence number stands in for a payload's size, and for a pause."""
    frames: list[Assembled] = []
    assembler = Assembler(5000, frames.append)
    bursts = BurstCheck(5000)
    data = path.read_bytes()
    for index, start in enumerate(range(0, len(data), HEADER_BYTES), start=1):
        header = data[start : start + HEADER_BYTES]
        number = int.from_bytes(header[:4], "little")
        offset = int.from_bytes(header[4:], "little")
        if number % 50 == 0:
            assembler.silence()
        bursts.fault(offset, number * 10**7)
        payload_bytes = PAYLOAD_BYTES if number == index else number % 2038 + 1
        assembler.add(offset, b"\1" * payload_bytes, index)
    if any(len(frame.data) != 5000 or (frame.complete and 0 in frame.data) for frame in frames):
        raise AssertionError("a frame with bytes missing passed for whole")
    return frames


def _dataset(path: Path) -> object:
    sequences = read_dataset(path, read_manifest(path).grid)
    contents: list[object] = []
    for sequence in sequences:
        if "points" in path.name:
            contents.append(sequence.points())
        contents += sequence.examples()
    return contents


def _model(path: Path) -> object:
    source = SourceSpec(location=str(EXAMPLES / "v1" / "bag")).open()
    return Pipeline(source.info, path, "cpu")(source.adc(0))


def _checkpoint(path: Path) -> object:
    """As `train --resume` does, which takes the network from its options, and then one step."""
    run = RunFolder(path)
    config = preset("realtime").overridden(EXAMPLES / "v1" / "pillar_config.yaml")
    checkpoint = run.read_checkpoint()
    progress = checkpoint.progress
    network = config.build(3)
    run.load_weights(checkpoint, network)
    optimizers = Optimizers(network, config.schedule, progress.steps + 1)
    optimizers.restore(checkpoint.optimizer_state, progress.done)
    torch.stack([weight.sum() for weight in network.parameters()]).sum().backward()
    optimizers.step()
    return progress


TARGETS = {
    "rig": Target("v1/rig.yaml", _rig, 12),
    "processing": Target("v1/rig.yaml", _processed, 12),
    "grid": Target("v1/*_grid.yaml", lambda path: load_grid(str(path)), 30),
    "config": Target("v1/*_config.yaml", preset("realtime").overridden, 20),
    "parameters": Target("inputs/parameters.yaml", lambda path: GraphParameters.of(file_parameters(path)), 20),
    "camera": Target("inputs/camera.yaml", read_ros_lens, 20),
    "labels": Target("v1/reviewed.labels.jsonl", _labels, 100),
    "estimates": Target("v3/estimates.jsonl", _labels, 10),
    "keypoints": Target("inputs/keypoints/*", _keypoints, 50),
    "bvh": Target("inputs/motion/*.bvh", _motions, 50),
    "motion-arrays": Target("inputs/motion/*.np?", _motions, 200),
    "pcd": Target("inputs/clouds/*", read_pcd, 100),
    "mat": Target("inputs/calibration/*", lambda path: read_calibration(path, RADAR), 2),
    "dca1000-file": Target("inputs/dca1000", lambda folder: _source(folder / "adc.bin", "awr1843boost"), 10),
    "dca1000-packets": Target("inputs/packets.bin", _packets, 100),
    "studio": Target("inputs/download", _download, 10, "**/*.mmwave.json"),
    "cascade": Target("inputs/download", _download, 8, "**/*.bin"),
    "download": Target("inputs/download", _download, 8, "**/*.[!b]*"),
    "bag-metadata": Target("v1/bag", lambda path: bag_metadata(Bag(path)), 8, "metadata.yaml"),
    "mcap": Target("inputs/bags/*.mcap", _source, 20),
    "sqlite": Target("inputs/bags/*.db3*", _source, 15),
    "ros1": Target("inputs/bags/*.bag", _source, 15),
    "sensors": Target("inputs/sensors/*", _sensors, 150),
    "tensor-message": Target("inputs/tensor.cdr", _tensor, 200),
    "sparse-tensor-message": Target("inputs/sparse_tensor.cdr", _sparse_tensor, 100),
    "csv": Target("v2/points.csv", _point_source, 30),
    "mars": Target("inputs/mars", lambda clone: _point_source(clone / "subject1" / "radar_data2.mat"), 3),
    "point-bag": Target("v2/points.mcap", _point_source, 20),
    "radar-clouds": Target("inputs/radar_clouds/*", _point_source, 20),
    "serial": Target("inputs/serial/*.dat", lambda path: _point_source(path, SERIAL_PROFILE), 40),
    "point-profile": Target("inputs/serial/*.cfg", read_point_profile, 40),
    "dataset": Target("v1/*_dataset", _dataset, 40),
    "cloud-dataset": Target("v3/cloud_dataset", _dataset, 20),
    "model": Target("v1/*.safetensors", _model, 25),
    "general-model": Target("v3/general.safetensors", _model, 15),
    "checkpoint": Target("v1/run", _checkpoint, 25),
}


def copied(example: Path, folder: Path) -> Path:
    """A copy of the example, which is a file or a folder, inside `folder`."""
    copy = folder / example.name
    if example.is_dir():
        shutil.copytree(example, copy)
    else:
        shutil.copy(example, copy)
    return copy


class Fuzzer:
    """Damages copies of a target's examples in `folder`. After a crash, the damaged file stays there to be studied."""

    def __init__(self, target: Target, folder: Path) -> None:
        self._read = target.read
        self.examples = [copied(example, folder) for example in sorted(EXAMPLES.glob(target.examples))]
        self._files: list[tuple[Path, Path]] = []
        """Each file that may be damaged, after the example that it belongs to."""
        for example in self.examples:
            parts = sorted(example.glob(target.parts)) if example.is_dir() else [example]
            self._files += [(example, part) for part in parts if part.is_file()]

    def refusal(self, seed: int) -> InputError | None:
        """Damages one file and reads its example. Gives the error, or None if it could still be read."""
        random = Random(seed)
        refusal = None
        example, file = random.choice(self._files)
        whole = file.read_bytes()
        file.write_bytes(damaged(whole, file.suffix, random))
        try:
            self._read(example)
        except InputError as error:
            refusal = error
        file.write_bytes(whole)
        return refusal

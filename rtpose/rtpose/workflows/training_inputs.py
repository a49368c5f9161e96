"""The inputs of `train` and `benchmark`: datasets, and sources that are still to be converted."""

from collections.abc import Sequence
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_dataset.store.convert import convert
from rtpose_dataset.store.dataset import Dataset
from rtpose_dataset.store.inputs import checked_sources, datasets_and_others
from rtpose_dataset.store.sequence import check_same_rig
from rtpose_dataset.store.stored_sequence import StoredSequence
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.models.config import ModelConfig
from rtpose_inference.training.recipe import DataSummary
from rtpose_processing.processor import check_grid_suits


class TrainingInputs:
    """Opens and checks every input once. `converted` is the dataset that the sources among them will go into."""

    def __init__(self, specs: list[SourceSpec], converted: Path) -> None:
        dataset_paths, others = datasets_and_others(specs)
        self._converted = converted
        self._sources = checked_sources(others)
        self._datasets = [Dataset(path) for path in dataset_paths]
        self._stored = [sequence.info for dataset in self._datasets for sequence in dataset.sequences]
        radars = [info.radar for info in self._stored] + [source.radar for source in self._sources]
        self.summary = DataSummary(radars, self._datasets[0].grid if self._datasets else None)

    def convert_sources(self, config: ModelConfig, *, force: bool, cluster: str | None = None) -> None:
        """Checks that all inputs suit the model. Then it makes the run's folder, and converts the sources."""
        sequences_for(config, self._datasets)  # refuses a dataset on another grid
        check_same_rig([*self._stored, *self._sources], config.grid)
        for source in self._sources:
            check_grid_suits(config.grid, source.radar, source.name)
        if self._sources and any(dataset.path.resolve() == self._converted.resolve() for dataset in self._datasets):
            raise InputError(
                f"{self._converted} is an input, and this run would convert its other inputs there; change --out"
            )
        self._converted.parent.mkdir(parents=True, exist_ok=True)
        if self._sources:
            convert(self._sources, config.grid, self._converted, force=force, reuse=True, cluster=cluster)

    def datasets(self) -> list[Dataset]:
        """The datasets that hold all inputs, once the sources are converted."""
        if self._sources:
            return [*self._datasets, Dataset(self._converted)]
        return self._datasets


def sequences_for(config: ModelConfig, datasets: Sequence[Dataset]) -> list[StoredSequence]:
    """The sequences of all datasets, as that model reads them."""
    sequences = []
    for dataset in datasets:
        sequences += dataset.sequences_for(config.grid, points_only=not config.reads_tensors)
    return sequences

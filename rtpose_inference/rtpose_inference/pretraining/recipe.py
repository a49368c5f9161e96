"""The recipe file of `rtpose pretrain`."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from rtpose_core.files.inputs import read_yaml
from rtpose_core.schema import Frozen, validated
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.networks.general.settings import GeneralSettings


class Recording(Frozen):
    """Anything that commands take as SOURCE, or a folder of MARS. Its labels are registered to its points as one."""

    source: str
    height: float | None = None
    tilt: float | None = None
    first_share: float = Field(default=1, gt=0, le=1)
    """Only this share of its frames is used, from the start. Frames that its publisher keeps for testing never are."""

    def specs(self, data: Path) -> list[SourceSpec]:
        spec = SourceSpec.of(data / self.source, None, None, height_m=self.height, tilt_deg=self.tilt)
        return spec.members() or [spec]


class Recipe(Frozen):
    """Paths are relative to the data folder."""

    version: Literal[1] = 1
    description: str = ""
    """What was real and what was simulated. It goes into the model's card."""
    motions: tuple[str, ...] = ()
    """Files of motion capture, which the simulator plays beside its own actions."""
    held_out_subjects: tuple[str, ...] = ()
    """The clips of these subjects in those files are not used."""
    labelled: tuple[Recording, ...] = ()
    one_person: tuple[Recording, ...] = ()
    """Unlabelled recordings of exactly one person. They teach what is a ghost, and nothing about poses."""
    labelled_share: float = Field(default=0.13, ge=0, le=0.7)
    one_person_share: float = Field(default=0.03, ge=0, le=0.3)
    """Of the clips. The rest are simulated."""

    network: GeneralSettings = GeneralSettings()
    init: str | None = None
    """`general`, or a model of its kind, to start from."""
    steps: int = Field(ge=1, le=10**9)
    clips_per_step: int = Field(default=4, ge=1, le=256)
    """So many new clips are made for each step. A batch is drawn from the last few thousand."""
    poser_batch: int = Field(default=1536, ge=16, le=2**16)
    finder_batch: int = Field(default=3072, ge=16, le=2**16)
    """In rows: one candidate at one moment. The finder is trained at every second step."""
    learning_rate: float = Field(default=2e-3, gt=0, le=1)
    weight_decay: float = Field(default=0.05, ge=0, le=1)
    seed: int = Field(default=0, ge=0, le=2**32)


def read_recipe(path: Path) -> Recipe:
    return validated(Recipe, read_yaml(path), path)

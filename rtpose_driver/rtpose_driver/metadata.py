"""What is known about a sequence as a whole, and how a bag stores it."""

from rtpose_core.bags.reader import Bag
from rtpose_core.files.inputs import parse_json
from rtpose_core.schema import Frozen, validated

BAG_METADATA_KEY = "rtpose_sequence"

FrameSpans = tuple[tuple[int, int], ...]
"""Each span is the number of its first frame, and the number after its last."""


class Metadata(Frozen):
    """Facts about a sequence that are used to split datasets and to break scores down."""

    subjects: tuple[str, ...] = ()
    action: str | None = None
    location: str | None = None
    scenario: str | None = None
    occlusion: str | None = None
    test_only: bool = False
    """Whether its publisher set the whole sequence aside for testing."""
    validation_frames: FrameSpans = ()
    test_frames: FrameSpans = ()
    """These two are set if its publisher splits the sequence by time. The other frames are for training."""
    omits_empty_frames: bool = False
    """Whether frames without points were never stored. A gap between stamps is then not a loss."""
    offsets_s: tuple[tuple[str, float], ...] = ()
    """For each sensor by name, the offset that has already been added to its stamps."""

    def as_bag_data(self) -> dict[str, str]:
        """Keys at their defaults are left out, so that a release that does not know them still reads the rest."""
        return {BAG_METADATA_KEY: self.model_dump_json(exclude_defaults=True)}


def bag_metadata(bag: Bag) -> Metadata:
    """The metadata that rtpose stored in the bag. A bag from another recorder gives the defaults."""
    origin = f"{bag.path}, {BAG_METADATA_KEY}"
    text = str(bag.custom_data.get(BAG_METADATA_KEY, "{}"))
    return validated(Metadata, parse_json(text, origin), origin)

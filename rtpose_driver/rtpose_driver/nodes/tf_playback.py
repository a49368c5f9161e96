"""Plays the TF that a source holds, beside its radar frames."""

from collections.abc import Collection, Sequence

from rtpose_core import topics
from rtpose_core.graph.outputs import Output
from rtpose_core.graph.parameters import RigParameters
from rtpose_core.messages.transforms import samples_message
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import TF_DEPTH, is_installed
from rtpose_core.rig.tf_tree import TfSample
from rtpose_driver.sources.recorded_tf import RecordedTf, TfReader

AHEAD_NS = 200_000_000
"""TF is played this far ahead, since a frame's transform lies between two samples."""


class TfPlayback:
    """Hands the samples to the nodes of this process, and publishes them where tf2_msgs is installed."""

    def __init__(
        self,
        node: Node,
        recorded: RecordedTf,
        settings: RigParameters,
        placed_by_rig: Collection[str],
        output: Output[Sequence[TfSample]],
    ) -> None:
        """The frames that are `placed_by_rig` are not published, since TF must have one publisher for each."""
        self._recorded = recorded
        self._settings = settings
        self._placed_by_rig = placed_by_rig
        self._output = output
        self._reader: TfReader | None = None
        self._latest_number = 0
        self._publishers = {}
        if settings.publish_tf and is_installed(topics.TF):
            self._publishers = {topic: node.advertise(topic, TF_DEPTH) for topic in (topics.TF_STATIC, topics.TF)}

    def play(self, stored_number: int, shift_ns: int) -> None:
        """Call this before that radar frame is published, whose stamp has been moved by `shift_ns`."""
        starts_a_lap = stored_number <= self._latest_number
        if self._reader is None or starts_a_lap:
            self._reader = TfReader(self._recorded, stored_number)
        self._latest_number = stored_number
        renamed = [
            sample.renamed(self._settings.frame_id)._replace(stamp_ns=sample.stamp_ns + shift_ns)
            for sample in self._reader.read(stored_number, AHEAD_NS)
        ]
        samples = [sample for sample in renamed if sample.parent != sample.child]  # two names may have become one
        self._output.send(samples)

        published = [sample for sample in samples if sample.child not in self._placed_by_rig]
        for topic, publisher in self._publishers.items():
            of_topic = [sample for sample in published if sample.is_static == (topic == topics.TF_STATIC)]
            if of_topic:
                publisher.publish(samples_message(of_topic))

"""The old place of these names."""

from rtpose_driver.sources.live.topic import MAX_WAITING as MAX_WAITING
from rtpose_driver.sources.live.topic import TopicStream as TopicStream

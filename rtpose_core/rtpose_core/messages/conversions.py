"""The old place of what is now in headers, arrays, radar_info, radar_frames and skeletons."""

from rtpose_core.messages import headers
from rtpose_core.messages.arrays import *  # noqa: F403
from rtpose_core.messages.headers import *  # noqa: F403
from rtpose_core.messages.radar_frames import *  # noqa: F403
from rtpose_core.messages.radar_info import *  # noqa: F403
from rtpose_core.messages.skeletons import *  # noqa: F403

word_after_header = headers.offset_after_header

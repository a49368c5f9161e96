"""Handing on the frames of a source at their own pace."""

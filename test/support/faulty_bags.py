"""Recordings of a radar whose ADC has a fault."""

from dataclasses import replace

from rtpose_driver.recording.to_bag import write_bag


def write_faulty_bag(source, path, fault):
    """Writes the source's radar and labels. `fault` takes a frame's number and samples, and returns samples."""
    read = source.read

    def read_with_fault(number):
        frame = read(number)
        return replace(frame, samples=fault(number, frame.samples))

    source.read = read_with_fault
    source.readings = lambda _: ()
    write_bag(source, path)

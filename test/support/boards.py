"""Single-chip profiles, captures of real packets, and taking frames from a live board."""

import struct
import time

PCAP_HEADER_BYTES = 24
RECORD_HEADER_BYTES = 16
ETHERNET_AND_IP_BYTES = 34
UDP_HEADER_BYTES = 8

PROFILE = """% a comment
sensorStop
flushCfg
dfeDataOutputMode 1
channelCfg {rx} 7 0
adcCfg 2 1
adcbufCfg -1 0 {swap} {apart} 1
profileCfg 0 77 40 6 60 0 0 65 1 {samples} 5000 0 0 30
chirpCfg 0 0 0 0 0 0 0 1
chirpCfg 1 1 0 0 0 0 0 4
chirpCfg 2 2 0 0 0 0 0 2
frameCfg 0 {last_chirp} {loops} 0 {period_ms} 1 0
lvdsStreamCfg -1 0 1 0
sensorStart
"""


def profile(**changes):
    usual = {"rx": 15, "swap": 1, "apart": 1, "samples": 64, "last_chirp": 2, "loops": 8, "period_ms": 50}
    return PROFILE.format(**usual | changes)


def udp_payloads(pcap):
    """The payload of each packet in a pcap file of UDP over IPv4."""
    data = pcap.read_bytes()
    payloads = []
    record = PCAP_HEADER_BYTES
    while record < len(data):
        (packet_bytes,) = struct.unpack_from("<I", data, record + 8)
        udp = record + RECORD_HEADER_BYTES + ETHERNET_AND_IP_BYTES
        (udp_bytes,) = struct.unpack_from(">H", data, udp + 4)
        payloads.append(data[udp + UDP_HEADER_BYTES : udp + udp_bytes])
        record += RECORD_HEADER_BYTES + packet_bytes
    return payloads


def card_packets(pcap):
    """The data packets in a capture of a real DCA1000, without its replies to commands."""
    return [packet for packet in udp_payloads(pcap) if len(packet) > 8]


def taken(frames, count):
    """The next `count` frames of a live source, or as many as come in 30 s."""
    found = []
    deadline_s = time.monotonic() + 30
    while len(found) < count and time.monotonic() < deadline_s:
        frame = next(frames)
        if frame is not None:
            found.append(frame)
    return found

"""Single-chip profiles, and captures of real packets."""

import struct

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
    data, at, payloads = pcap.read_bytes(), 24, []
    while at < len(data):
        (size,) = struct.unpack_from("<I", data, at + 8)
        (udp_size,) = struct.unpack_from(">H", data, at + 16 + 38)
        payloads.append(data[at + 16 + 42 : at + 16 + 34 + udp_size])
        at += 16 + size
    return payloads

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtpose_driver.ti.dca1000.assembler import Assembler, BurstCheck
from support.boards import card_packets
from support.dca1000_card import packets

SIZE = 24_576
FRAMES = [np.random.default_rng(seed).bytes(SIZE) for seed in range(12)]
SILENCE = None


def all_packets(frames):
    return [packet for burst in packets(frames) for packet in burst]


PACKETS = all_packets(FRAMES)


def assembled(sent, size=SIZE):
    frames = []
    assembler = Assembler(size, frames.append)
    for now_ns, packet in enumerate([*sent, SILENCE]):
        if packet is SILENCE:
            assembler.silence()
        else:
            assembler.add(int.from_bytes(packet[4:10], "little"), packet[10:], now_ns)
    assert (np.diff([frame.number for frame in frames]) > 0).all()
    assert (np.diff([frame.stamp_ns for frame in frames]) > 0).all()
    return frames


def whole(frames):
    return {frame.number: bytes(frame.data) for frame in frames if frame.complete}


def test_the_real_cards_packets_make_one_frame_in_either_order(data):
    real = card_packets(data / "dca1000" / "test_one_frame.pcap")
    payloads = b"".join(packet[10:] for packet in real)
    assert real == all_packets([payloads])
    for order in (real, real[::-1]):
        assert whole(assembled(order, 16_384)) == {0: payloads}


@given(st.sets(st.integers(0, len(PACKETS) - 1), max_size=5), st.integers(0, 2**32))
def test_with_loss_repeats_and_reordering_only_frames_that_lack_bytes_are_flagged(lost, seed):
    rng = np.random.default_rng(seed)
    kept = [index for index in range(len(PACKETS)) if index not in lost]
    with_repeats = np.array(kept + kept)[: len(PACKETS) + 20]
    delays = rng.uniform(0, 40, len(with_repeats))
    frames = assembled(PACKETS[index] for index in with_repeats[np.argsort(with_repeats + delays)])

    damaged = set()
    for index in lost:
        first_byte = 1456 * index
        last_byte = first_byte + len(PACKETS[index][10:]) - 1
        damaged |= {first_byte // SIZE, last_byte // SIZE}
    assert whole(frames) == {number: frame for number, frame in enumerate(FRAMES) if number not in damaged}
    assert [frame.number for frame in frames] == list(range(12))


def test_frames_of_which_nothing_came_leave_a_gap_in_the_numbers():
    frames = assembled(PACKETS[:30] + PACKETS[90:])
    assert [(frame.number, frame.complete) for frame in frames[:4]] == [(0, True), (1, False), (5, False), (6, True)]


def test_a_long_gap_is_believed_once_a_second_packet_confirms_it():
    far = all_packets(FRAMES * 6)
    assert list(whole(assembled(far[:17] + far[70 * SIZE // 1456 :]))) == [0, 70, 71]


def test_a_pause_between_frames_loses_nothing():
    assert whole(assembled([*PACKETS[:34], SILENCE, *PACKETS[34:]])) == dict(enumerate(FRAMES))


@pytest.mark.parametrize("pause", [[SILENCE], []], ids=["after a silence", "at once"])
def test_a_card_that_counts_anew_is_picked_up_and_no_frame_mixes_both_runs(pause):
    again = all_packets(FRAMES[::-1])
    frames = assembled([*PACKETS[:160], *pause, *again])
    assert list(whole(frames).values()) == FRAMES[:9] + FRAMES[::-1]
    assert [frame.number for frame in frames if not frame.complete] == [9]


def test_a_stray_packet_with_a_huge_count_costs_nothing():
    frames = assembled([*PACKETS[:20], bytes(4) + (2**44).to_bytes(6, "little") + bytes(100), *PACKETS[20:]])
    assert list(whole(frames).values()) == FRAMES


def test_a_packet_that_overlaps_its_neighbour_does_not_stand_in_for_a_lost_one():
    shifted = PACKETS[5][:4] + (5 * 1456 - 100).to_bytes(6, "little") + PACKETS[5][10:]
    assert list(whole(assembled([*PACKETS[:5], shifted, *PACKETS[6:]]))) == list(range(1, 12))


@pytest.mark.parametrize(
    ("first", "burst", "cause"), [(0, SIZE, None), (9000, SIZE, "middle of a frame"), (0, 32_768, "check the profile")]
)
def test_the_radars_pauses_show_a_late_start_or_the_wrong_chirp(first, burst, cause):
    check = BurstCheck(SIZE)
    faults = [check.fault((first + n * burst) // 1456 * 1456, n * 10**8) for n in range(1, 20)]
    if cause:
        assert cause in faults[-1]
    else:
        assert not any(faults)

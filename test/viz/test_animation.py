"""Videos and GIFs, drawn from made-up estimates so that what each picture must show is known."""

from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from rtpose import api
from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import DenseTensor, Estimate
from rtpose_core.frames.grid import CROP
from rtpose_viz.pictures.animation import write_animation
from rtpose_viz.pictures.panels import ECHO_COLOUR
from support.browser import CHROMIUM, NO_BROWSER, chromium
from support.people import person

ORANGE = (240, 150, 70)
VIOLET = (125, 100, 240)
"""The bodies of persons 0 and 1."""
RECEDING = (180, 15, 60)


def write_points(path, stamps_s):
    """Each frame has one receding point, 3 m ahead and 1 m to the right."""
    rows = [f"{frame},3,-1,0.1,1.5,20,{1 + stamp_s}" for frame, stamp_s in enumerate(stamps_s)]
    path.write_text("\n".join(["frame,x,y,z,velocity,snr_db,stamp", *rows, ""]))
    return path


def animate(path, stamps_s, people, left_out=(), with_tensor=lambda tensor: tensor):
    source = api.open_source(write_points(path.with_suffix(".csv"), stamps_s), height=1)
    tensors = [with_tensor(tensor) for tensor in api.tensors(source, "cloud") if tensor.number not in left_out]
    results = [(tensor, Estimate(tensor.header, tensor.number, people)) for tensor in tensors]
    write_animation(path, source, "a $model$", results, range(len(source)))
    return path


def decoded(path):
    """The pictures, each with the seconds for which it is shown."""
    if path.suffix == ".gif":
        with Image.open(path) as gif:
            return [
                (np.asarray(each.convert("RGB")), each.info["duration"] / 1e3) for each in ImageSequence.Iterator(gif)
            ]
    with av.open(str(path)) as video:
        return [(each.to_ndarray(format="rgb24"), each.duration * each.time_base) for each in video.decode(video=0)]


def places_of(colour, picture, tolerance=30):
    """The rows and columns that have about this colour, above the key."""
    above_key = picture[: -len(picture) // 10].astype(np.int16)
    return np.argwhere((np.abs(above_key - np.int16(colour)) < tolerance).all(axis=-1))


@pytest.mark.skipif(not CHROMIUM, reason=NO_BROWSER)
def test_a_browser_plays_the_mp4(tmp_path):
    path = animate(tmp_path / "a.mp4", [0, 0.1, 0.2], (person(),))
    with av.open(str(path)) as video:
        codec = video.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    (tmp_path / "page.html").write_text('<video src="a.mp4" muted autoplay></video>')
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "page.html").as_uri())
        page.wait_for_function("(video => video.ended || video.error)(document.querySelector('video'))")
        played = page.locator("video").evaluate("video => [video.error, video.videoWidth, video.currentTime]")
    assert played == [None, 1280, pytest.approx(0.3, abs=0.01)]


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_missing_frames_keep_their_time_and_show_nobody_for_long(tmp_path, name):
    path = animate(tmp_path / name, [0, 0.1, 0.2, 0.8, 0.9, 1.0], (person(),), left_out=[0, 5])
    pictures, durations_s = zip(*decoded(path), strict=True)
    assert durations_s == pytest.approx([0.1] * 11)
    assert "".join("x" if len(places_of(ORANGE, each)) > 500 else "." for each in pictures) == ".xxxxx..xxx"


def test_a_clock_that_jumps_by_a_day_does_not_make_a_day_of_video(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("rtpose_viz.pictures.animation.LONGEST_GAP_S", 0.3)
    assert len(decoded(animate(tmp_path / "a.gif", [0, 0.1, 0.2, 86_400], ()))) == 6
    assert "are cut to 0.3 s" in capsys.readouterr().err


def test_both_views_have_left_on_the_left_and_far_at_the_top(tmp_path):
    people = person(x=2.5, y=2), person(x=6, y=-2, person_id=1)
    (picture, _), _ = decoded(animate(tmp_path / "a.gif", [0, 0.1], people))
    for view in (picture[:, :550], picture[:, 550:]):
        near_left, far_right, point = (places_of(colour, view).mean(axis=0) for colour in (ORANGE, VIOLET, RECEDING))
        assert far_right[0] < near_left[0]
        assert near_left[1] < point[1] < far_right[1]


def test_a_dense_tensors_echo_lies_where_it_came_from(tmp_path):
    def with_echo(tensor):
        values = np.zeros((1, *CROP.shape), np.float16)
        values[..., np.outer(np.abs(CROP.y.centres_m - 2) < 0.8, np.abs(CROP.x.centres_m - 5) < 0.8)] = 1
        return DenseTensor(tensor.header, tensor.number, CROP, np.zeros(1), values, scale=1)

    people = person(x=5, y=2), person(x=2, y=-2, person_id=2)
    (picture, _), _ = decoded(animate(tmp_path / "a.gif", [0, 0.1], people, with_tensor=with_echo))
    from_above = picture[:, 550:]
    echo = places_of(ECHO_COLOUR, from_above, tolerance=8).mean(axis=0)
    assert echo == pytest.approx(places_of(ORANGE, from_above).mean(axis=0), abs=3)


def test_a_camera_is_shown_with_skeletons_and_a_damaged_picture_costs_only_itself(small_bag, tmp_path, capsys):
    source = api.open_source(small_bag)
    readings = source.readings

    def damaged(_):
        raise InputError("an image cannot be decoded")

    def only_left_camera(number):
        kept = [reading for reading in readings(number) if reading.topic in topics.OF_SENSOR["left"]]
        return [replace(reading, build=damaged) for reading in kept] if number == 1 else kept

    source.readings = only_left_camera
    tensors = api.tensors(source, "cloud", frames=[0, 1])
    results = [(tensor, Estimate(tensor.header, tensor.number, (person(x=3), person(x=8)))) for tensor in tensors]
    write_animation(tmp_path / "a.gif", source, "model", results, range(2))
    whole, lost = (picture[300:, 550:] for picture, _ in decoded(tmp_path / "a.gif"))
    assert len(places_of(ORANGE, whole, tolerance=45)) > 50
    assert np.median(lost) > 240
    assert capsys.readouterr().err.count("left camera are left out: an image cannot be decoded") == 1


def test_start_and_duration_choose_the_time_of_a_video(rtpose):
    infer = "infer", write_points(Path("walk.csv"), np.arange(10) / 10), "--height", 1, "--out"
    rtpose(*infer, "a.gif", "--start", 0.5, "--duration", 0.3)
    assert len(decoded(Path("a.gif"))) == 3
    assert "past the last frame" in rtpose.refuses(*infer, "b.gif", "--start", 2)
    assert "--start is nan" in rtpose.refuses(*infer, "b.gif", "--start", "nan")
    assert "--duration is 0" in rtpose.refuses(*infer, "b.gif", "--duration", 0)
    assert "has no frame in" in rtpose.refuses(*infer, "b.gif", "--start", 0.51, "--duration", 0.01)
    assert "are for videos" in rtpose.refuses(*infer, "b.jsonl", "--start", 0.5)

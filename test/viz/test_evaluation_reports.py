"""`evaluate` with several models, and its figure."""

import json
import re
import shutil
from pathlib import Path

from safetensors.numpy import load_file, save_file

from rtpose import open_source
from rtpose.workflows.model_names import short_names
from rtpose_inference.models.card import CARD_KEY, model_path, read_any_card
from support.point_files import write_mars

ODD_NAME = "_cost $5^$"
"""Matplotlib would leave it out of a legend, and fail to read it as a formula."""


def test_two_models_stand_side_by_side_under_their_own_names(rtpose, small_bag):
    shutil.copy(model_path("general"), f"{ODD_NAME}.safetensors")
    both = "evaluate", small_bag, "--model", "general", "--model", f"{ODD_NAME}.safetensors"
    general, copy = json.loads(rtpose(*both, "--json").out)["models"]
    assert general == json.loads(rtpose("evaluate", small_bag, "--json").out) == copy | {"model": "general"}

    _, comparison = rtpose(*both, "--plots", "figure.svg").out.split("== Side by side ==")
    assert re.search(rf"^{re.escape(ODD_NAME)} .* {general['mpjpe_cm']:.1f} ", comparison, re.MULTILINE)
    texts = re.findall("<!-- (.*) -->", Path("figure.svg").read_text())
    assert {f"Pose errors of the models general and {ODD_NAME}", ODD_NAME, "error, cm", "left wrist"} <= set(texts)
    assert texts.count(f"{general['mpjpe_cm']:.1f}") >= 2
    assert "pelvis" not in texts
    assert any("simulated" in text for text in texts)


def test_held_out_scores_every_model_on_what_none_of_them_was_trained_on(rtpose):
    write_mars(Path("subject1"), [10, 10])
    for name, recording in (("first", "subject1/radar_data1.mat"), ("second", "subject1/radar_data2.mat")):
        card = read_any_card("general").model_copy(update={"trained_on": (open_source(recording).fingerprint,)})
        save_file(load_file(model_path("general")), name, {CARD_KEY: card.model_dump_json()})
    evaluate = "evaluate", "subject1", "--split", "all", "--model", "first", "--model"
    documents = json.loads(rtpose(*evaluate, "general", "--held-out", "--json").out)["models"]
    assert [list(document["by_action"]) for document in documents] == [["right upper limb extension"]] * 2
    assert "first: 1 of 2 sequences are this model's own training data" in rtpose(*evaluate, "general").out
    assert "nothing to compare" in rtpose.refuses(*evaluate, "second", "--held-out")


def test_a_model_that_finds_nobody_still_gets_a_figure(rtpose, small_bag):
    rtpose("evaluate", small_bag, "--threshold", 1, "--plots", "figure.svg")
    assert "nobody was matched" in Path("figure.svg").read_text()


def test_the_same_model_twice_is_refused(rtpose, small_bag):
    assert "twice" in rtpose.refuses("evaluate", small_bag, "--model", "general", "--model", "general")


def test_names_keep_only_the_folders_that_tell_models_apart():
    assert short_names(["/home/me/run/model.safetensors", "general"]) == ["run", "general"]
    assert short_names(["/data/a/run", "/data/b/run/"]) == ["a/run", "b/run"]
    assert short_names(["run", "run/model.safetensors"]) == ["run", "run/model.safetensors"]

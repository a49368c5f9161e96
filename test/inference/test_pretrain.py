"""`rtpose pretrain`, from a recipe to a model that runs."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from rtpose_core.people.skeleton import Joint
from rtpose_inference.models.card import read_any_card
from rtpose_inference.pretraining import learner, run
from rtpose_inference.pretraining.real_clips import labelled_clips, one_person_clips
from rtpose_inference.pretraining.recipe import Recording, read_recipe
from rtpose_inference.pretraining.supply import read_material

SHIPPED_RECIPE = Path(__file__).parents[2] / "recipes" / "general.yaml"
TINY = {"steps": 4, "clips_per_step": 1, "poser_batch": 32, "finder_batch": 32}
NARROW = {"network": {"finder_width": 8, "poser_width": 8}}


def write_recipe(**changes):
    Path("recipe.yaml").write_text(json.dumps(TINY | NARROW | changes))
    return "recipe.yaml"


def test_an_interrupted_run_continues_and_its_model_runs(rtpose, monkeypatch):
    real_train = learner.Learner.train
    trained = []

    def train(self, step):
        trained.append(step)
        if trained == [0, 1, 2]:
            raise KeyboardInterrupt
        real_train(self, step)

    monkeypatch.setattr(learner.Learner, "train", train)
    monkeypatch.setattr(learner, "FEWEST_LINES", 2)
    monkeypatch.setattr(run, "CHECKPOINT_EVERY_S", 0)
    command = "pretrain", write_recipe(description="Only simulation."), "--out", "run"
    assert "--resume" in rtpose.run(*command).err
    assert not Path("run/model.safetensors").exists()
    assert "--resume" in rtpose.refuses(*command)
    write_recipe(description="Only simulation.", seed=1)
    assert "other seed" in rtpose.refuses(*command, "--resume")

    write_recipe(description="Only simulation.")
    rtpose(*command, "--resume")
    assert trained == [0, 1, 2, 2, 3]
    card = read_any_card("run")
    assert (card.steps, card.description, card.trained_on) == (4, "Only simulation.", ())
    assert load_file("run/model.safetensors")["poser.head.weight"].any()  # it starts at zero
    Path("points.csv").write_text("frame,stamp,x,y,z,velocity\n0,0,3,0,0,1\n1,0.1,3,0,0.2,1\n")
    rtpose("infer", "points.csv", "--height", 1, "--model", "run", "--out", "out.jsonl")
    assert len(Path("out.jsonl").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"step": 3}, "unknown key step"),
        ({"labelled": [{"source": "points.csv", "height": 1}]}, "no 20 labelled frames"),
        ({"one_person": [{"source": "points.csv"}]}, "give its height in the recipe"),
        ({"one_person": [{"source": "points.csv", "height": 1, "first_share": 0.1}]}, "3 usable frames"),
        ({"motions": ["absent.npz"]}, "absent.npz"),
        ({"init": "demo"}, "made by `rtpose train`"),
        ({"init": "general"}, "network must be that of general"),
    ],
)
def test_a_bad_recipe_is_refused_before_anything_is_written(rtpose, changes, message):
    rows = [f"{frame},{frame / 10},3,0,{frame / 100},1,20" for frame in range(30)]
    Path("points.csv").write_text("\n".join(["frame,stamp,x,y,z,velocity,snr_db", *rows]))
    assert message in rtpose.refuses("pretrain", write_recipe(**changes), "--out", "run")


def test_mars_is_registered_to_its_points_and_its_test_frames_are_spared(data):
    clips, (source,) = labelled_clips(Recording(source="MARS/synced_data/woutlier/subject2/radar_data6.mat"), data)
    (clip,) = clips
    assert len(clip.clouds) == source.metadata.test_frames[0][0]
    points = np.concatenate(clip.clouds)
    assert abs(np.median(points[:, 1]) - np.median(clip.joints[:, 0, Joint.PELVIS, 1])) < 0.04
    assert np.median(clip.joints[:, 0, [Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE], 2]) == pytest.approx(0.09, abs=0.02)


def test_a_real_walker_is_placed_without_labels(data):
    """They walk straight away from the radar, at about 1.4 m/s."""
    walk = Recording(source="points/arbe_one_walker_DERIVED.csv", height=0.7, first_share=0.75)
    (clip,), _ = one_person_clips(walk, data)
    ranges_m = np.linalg.norm(clip.joints[:, 0, Joint.PELVIS], axis=1)
    line = np.polyfit(clip.time_s, ranges_m, 1)
    assert line[0] == pytest.approx(1.35, abs=0.15)
    assert np.abs(np.polyval(line, clip.time_s) - ranges_m).max() < 0.6


def test_the_shipped_weights_come_from_the_shipped_recipe_which_spares_the_reserved_people(data):
    recipe = read_recipe(SHIPPED_RECIPE)
    card = read_any_card("general")
    assert (card.steps, card.network, card.description) == (recipe.steps, recipe.network, recipe.description)
    material, _ = read_material(recipe.model_copy(update={"labelled": (), "one_person": ()}), data)
    assert not {motion.subject for motion in material.motions} & {"02", "09", "29", "49"}
    (stranger,) = Recording(source="MARS/synced_data/woutlier/subject4/radar_data1.mat").specs(data)
    (known,) = Recording(source="MARS/synced_data/woutlier/subject2/radar_data6.mat").specs(data)
    assert stranger.open().fingerprint not in card.trained_on
    assert known.open().fingerprint in card.spared_test_frames

"""What a model says that it was trained on, and which frames may teach it that a room is empty."""

import numpy as np
import torch

from rtpose_core.frames.frames import Entries
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.models.card import read_card
from rtpose_inference.models.model_file import load_model
from rtpose_inference.pose_network import Truth
from rtpose_inference.settings import Schedule
from support.histories import network_input, tensor_history


def test_the_shipped_weights_say_what_they_saw():
    card = read_card("demo")
    assert card.simulated_only
    assert card.trained_on
    assert card.radar.difference(SourceSpec().open().info.radar) is None


def test_only_a_completely_labelled_frame_teaches_that_nobody_is_there():
    card, network = load_model("demo")
    echo = Entries(np.arange(9, dtype=np.int32), np.ones(9, np.float16))
    history = tensor_history([echo] * len(card.config.lags_s))
    batch = network_input(card.config, [history], card.channels)

    def loss_for_nobody(complete):
        no_indices = torch.zeros(0).long()
        truth = Truth(torch.zeros(0, 15, 3), no_indices, no_indices, torch.tensor([complete]), torch.zeros(0, 0, 3))
        return network.losses(batch, truth, Schedule()).detection

    assert loss_for_nobody(complete=False) == 0
    assert loss_for_nobody(complete=True) > 0

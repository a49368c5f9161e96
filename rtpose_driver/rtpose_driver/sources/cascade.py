"""The old place of these names."""

from rtpose_driver.ti.cascade.files import CHIPS as CHIPS

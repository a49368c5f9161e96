from rtpose_inference.layers.lattice import Lattice as Lattice

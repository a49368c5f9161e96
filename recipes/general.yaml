# The recipe of the shipped model `general`. docs/models.md says where its data comes from.
version: 1
description: >-
  Simulated: points of five kinds of radar, with people moved by rtpose's own actions and by the CMU Graphics Lab's
  motion capture. Real, with Kinect joints: MARS subjects 1 to 3, without their test frames. Real, without joints:
  five RadHAR recordings and one from an Arbe imaging radar.
motions: [mocap/cmu_joints.npz, mocap/cmu_joints_more.npz]
held_out_subjects: ["02", "09", "29", "49"]
labelled:
  - source: MARS/synced_data/woutlier/subject1
  - source: MARS/synced_data/woutlier/subject2
  - source: MARS/synced_data/woutlier/subject3
one_person:
  - {source: points/radhar_boxing_DERIVED.csv, height: 1.3, first_share: 0.75}
  - {source: points/radhar_jump_DERIVED.csv, height: 1.3, first_share: 0.75}
  - {source: points/radhar_squats_DERIVED.csv, height: 1.3, first_share: 0.75}
  - {source: points/radhar_walk_DERIVED.csv, height: 1.3, first_share: 0.75}
  - {source: points/radhar_walk2_DERIVED.csv, height: 1.3, first_share: 0.75}
  - {source: points/arbe_one_walker_DERIVED.csv, height: 0.7, first_share: 0.75}
steps: 40000

"""ROS messages, to and from the objects that the pipeline uses. None of this needs a ROS install.

There is one module for each subject. In it, `x_message(...)` builds a message and `read_x(message)` reads one.

To add a message:

1. If it has a type of our own, write its .msg file in `rtpose_msgs/msg`, where `typestore` finds it. List the file in
   `rtpose_msgs/CMakeLists.txt` too, so that it is built for the live nodes.
2. Give its topic a line in `rtpose_core.topics`.
3. Write its `x_message` and `read_x` in the module of its subject, or in a new one. `skeletons` is a short example.
"""

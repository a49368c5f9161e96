"""The built-in actions, and the two ways of making them: by joint angles, and by key poses."""

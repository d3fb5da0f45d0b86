"""The reasoning suite: its tasks, the systems that sit it, and how their answers are marked."""

"""Which remote a root has, and how it is reached."""

"""What runs on an agent's machine. It reaches the hub only over HTTP."""

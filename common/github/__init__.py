"""What the hub and the lander both need in order to call GitHub."""

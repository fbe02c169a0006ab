"""What a decision log says about other policies, and about the lift of the one that wrote it."""

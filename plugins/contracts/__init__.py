"""What plugins are given and what they must offer, one module for each kind."""

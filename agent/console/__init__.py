"""The page that `betimes serve` shows, and the few routes that only it needs."""

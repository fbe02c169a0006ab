"""From ids, contexts and memories to the arrays that models and posteriors read."""

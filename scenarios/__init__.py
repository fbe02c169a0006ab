"""Cities, simulated people, the scenario runner, reports and the bundled scenarios."""

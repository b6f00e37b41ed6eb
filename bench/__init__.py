"""The hub's speed, as ratios within one run. docs/performance.md gives the method."""

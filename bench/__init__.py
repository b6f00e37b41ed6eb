"""The hub's speed, as ratios within one run. docs/operating/performance.md gives the method."""

"""Types that every subject uses."""

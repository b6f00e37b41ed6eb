"""One module for each agent framework. Each needs the extra of the same name."""

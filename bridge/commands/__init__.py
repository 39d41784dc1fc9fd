"""Each job from end to end: these join the parts below and own every write."""

"""The stacks that Sceptre deploys."""

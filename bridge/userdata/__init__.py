"""EC2 user data: put it together, take it apart, and compare it."""

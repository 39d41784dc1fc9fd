"""Speed against peers, on a loopback stand-in for Parameter Store. Run `python -m benchmarks --help`."""

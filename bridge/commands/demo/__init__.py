"""`demo`: a tour on an emulator of its own."""

"""Real flights with generated bookings, for the benchmark and the real-input test."""

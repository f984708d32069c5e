"""Waiting on conditions."""
import time

# Only a failing test waits this long, so it allows for a busy machine.
PATIENCE = 30


def until(condition, what, timeout=PATIENCE):
    """Poll until condition() is true, and return its value."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < timeout, f"gave up waiting for {what}"
        # Each look takes the processor from what is being waited for.
        time.sleep(min(0.01 + waited / 10, 0.1))
    return value

"""What tools/dev/emulate runs, once Bochs is there."""

"""What all the processes of an installation share: the clock, the watermark and heartbeats."""

"""The data and the checks for the measure of notifications."""

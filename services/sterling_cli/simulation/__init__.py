"""`sterling simulate`: campaigns answered from a labelled file, to measure Sterling and compare its settings."""

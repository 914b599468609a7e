"""Autotuning with no clock: any config might win on a card, so each is checked."""

"""The evaluation in the ShapShift paper, run again, with our search beside its routes."""

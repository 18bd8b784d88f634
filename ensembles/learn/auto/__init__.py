"""AutoBoost, from `lineup`, and the blend of it with single models, in `blending`."""

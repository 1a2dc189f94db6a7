"""The public functions, and the result objects that join a model, its facts and the renderers."""

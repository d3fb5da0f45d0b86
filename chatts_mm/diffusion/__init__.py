"""The one diffusion decoder: VerbalTS, its sampler, and Anchor Blended Sampling."""

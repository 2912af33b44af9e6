"""The networks that collider and neutrino experiments deploy, as their users write them: tuned for no runtime."""

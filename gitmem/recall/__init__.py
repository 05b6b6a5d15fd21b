"""Intent, budget and rendering: what a prompt gets."""

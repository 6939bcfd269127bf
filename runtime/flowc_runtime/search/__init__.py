"""Finding passages and flows, by their words and by their meaning, and answering from them."""

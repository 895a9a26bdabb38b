"""From texts to counts: cleaning, the segmenter, vocabularies and counting."""
